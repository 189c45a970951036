-- The Mandelbrot set, as a square matrix of the steps that each point takes to escape, up to `most`.
-- The arithmetic is written with fmaf so that every compiler and device rounds it alike.

-- Every point of the grid, by a thread of its own.
CREATE FUNCTION mandelbrot_uniform(size int, most int) RETURNS int[] LANGUAGE plcuda STRICT AS $$
#plcuda_decl
__device__ int escape_steps(int row, int column, int size, int most) {
  const float cx = fmaf(column, 2.75f / size, -2.125f), cy = fmaf(row, -2.75f / size, 1.375f);
  float x = cx, y = cy;
  int steps = 1;
  for (; steps < most && fmaf(x, x, y * y) <= 4; ++steps) {
    const float next_x = fmaf(x, x, fmaf(-y, y, cx));
    y = fmaf(2 * x, y, cy);
    x = next_x;
  }
  return steps;
}
#plcuda_begin
  auto picture = plcuda::make_matrix<int>(size, size);
  auto points = picture.device();
  plcuda::for_each(points.size(), [=] __device__ (size_t i) {
    points[i] = escape_steps(i / size, i % size, size, most);
  });
  return picture;
#plcuda_end
$$;

-- A block takes a tile and evaluates its border. If that has one value, it fills the tile with it.
-- If not, it launches a grid of smaller tiles, or at the last level evaluates the rest.
--
-- The result differs from the uniform grid's only inside a tile whose border has one value, where a
-- filament has passed between two points of that border.
CREATE FUNCTION mandelbrot_adaptive(size int, most int, OUT picture int[], OUT evaluated bigint)
LANGUAGE plcuda STRICT AS $$
#plcuda_decl
__device__ int escape_steps(int row, int column, int size, int most) {
  const float cx = fmaf(column, 2.75f / size, -2.125f), cy = fmaf(row, -2.75f / size, 1.375f);
  float x = cx, y = cy;
  int steps = 1;
  for (; steps < most && fmaf(x, x, y * y) <= 4; ++steps) {
    const float next_x = fmaf(x, x, fmaf(-y, y, cx));
    y = fmaf(2 * x, y, cy);
    x = next_x;
  }
  return steps;
}

// A GPU has room for 2,048 pending launches. Three levels make at most 8 * 8 + 32 * 32.
constexpr int first_split = 8, split = 4, levels = 3, least_side = 8, threads = 256;

__global__ void draw_tiles(plcuda::view<int> points, int most, unsigned* evaluated,
                           int top, int left, int side, int level) {
  top += blockIdx.y * side;
  left += blockIdx.x * side;
  const int last = side - 1;
  unsigned count = 0;

  // A point is 0 until it is known, so a tile reuses what it shares of its parent's border.
  const auto evaluate = [&](int row, int column) {
    int& point = points(top + row, left + column);
    if (point == 0) {
      point = escape_steps(top + row, left + column, points.width(), most);
      ++count;
    }
    return point;
  };

  int lowest = INT_MAX, highest = 0;
  for (int i = threadIdx.x; i < 4 * last; i += threads) {
    const int edge = i / last, along = i % last;
    const int row = edge == 0 ? 0 : edge == 1 ? along : edge == 2 ? last : last - along;
    const int column = edge == 0 ? along : edge == 1 ? last : edge == 2 ? last - along : 0;
    const int steps = evaluate(row, column);
    lowest = min(lowest, steps);
    highest = max(highest, steps);
  }
  __syncthreads();
  const int corner = points(top, left);
  const bool is_mixed = __syncthreads_or(lowest < corner || highest > corner);

  if (!is_mixed || level == levels || side < split * least_side) {
    const int inner = side - 2;
    for (int i = threadIdx.x; i < inner * inner; i += threads) {
      const int row = 1 + i / inner, column = 1 + i % inner;
      if (is_mixed) evaluate(row, column);
      else points(top + row, left + column) = corner;
    }
  } else if (threadIdx.x == 0) {
    draw_tiles<<<dim3(split, split), threads>>>(points, most, evaluated,
                                                top, left, side / split, level + 1);
    if (cudaGetLastError() != cudaSuccess) __trap();
  }
  if (count != 0) atomicAdd(evaluated, count);
}
#plcuda_begin
  if (size < 128 || size % 128 != 0) plcuda::error("the size must be a multiple of 128");
  picture = plcuda::make_matrix<int>(size, size);
  plcuda::buffer<unsigned> counter(1);
  draw_tiles<<<dim3(first_split, first_split), threads>>>(picture.device(), most, counter.data(),
                                                          0, 0, size / first_split, 1);
  evaluated = counter.get(0);
#plcuda_end
$$;

-- Of 1,048,576 points: those that do not escape, by each method, and those that were evaluated.
SELECT count(*) FROM unnest(mandelbrot_uniform(1024, 100)) AS n WHERE n = 100;  -- 214766
SELECT count(*) FROM mandelbrot_adaptive(1024, 100), unnest(picture) AS n WHERE n = 100;  -- 214772
SELECT evaluated FROM mandelbrot_adaptive(1024, 100);  -- 443092
