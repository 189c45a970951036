// Lets clang-tidy read the headers of plcuda_ml.
#include "plcuda_ml/kmeans/train.h"
#include "plcuda_ml/knn/bits.h"
#include "plcuda_ml/knn/floats.h"
#include "plcuda_ml/logreg/train.h"
#include "plcuda_ml/matmul.h"

template plcuda::array<float> plcuda_ml::matmul(const plcuda::array<float>&,
                                                const plcuda::array<float>&, int);
