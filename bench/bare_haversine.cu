// The floor for a new shape: the least that NVRTC could be given for the haversine query.
extern "C" __global__ void count_near(const double* lat, const double* lon, double lat2,
                                      double lon2, double km, unsigned* count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const double radian = 0.017453292519943295;
  const double north = sin((lat2 - lat[i]) * radian / 2);
  const double east = sin((lon2 - lon[i]) * radian / 2);
  const double h = north * north + cos(lat[i] * radian) * cos(lat2 * radian) * east * east;
  if (2 * 6371 * asin(sqrt(h)) < km) {
    atomicAdd(count, 1U);
  }
}
