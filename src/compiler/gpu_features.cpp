#include "compiler/gpu_features.hpp"

#include <set>

#include "base/text.hpp"

namespace plcuda::compiler {
namespace {

// Each list is of beginnings, with spaces between. A "$" stands for the end.
struct Feature {
  std::string_view name;
  std::string_view headers;
  std::string_view identifiers;
  std::string_view libraries;
};

constexpr Feature features[] = {
    {"cuBLAS", "cublas nvblas", "cublas", "cublas nvblas"},
    {"cuDNN", "cudnn", "cudnn", "cudnn"},
    {"cuFFT", "cufft", "cufft", "cufft"},
    {"cuRAND", "curand", "curand", "curand"},
    {"cuSOLVER", "cusolver", "cusolver", "cusolver"},
    {"cuSPARSE", "cusparse", "cusparse", "cusparse"},
    {"cuTENSOR", "cutensor", "cutensor", "cutensor"},
    {"CUTLASS", "cutlass/ cute/", "", ""},
    {"NCCL", "nccl", "ncclComm", "nccl"},
    {"NPP", "npp", "", "npp"},
    {"nvJPEG", "nvjpeg", "nvjpeg", "nvjpeg"},
    {"NVRTC", "nvrtc nvJitLink", "nvrtc", "nvrtc nvJitLink"},
    {"NVIDIA's monitoring tools", "nvml.h nvtx3/ nvToolsExt cupti cuda_profiler_api.h", "",
     "nvidia-ml nvToolsExt cupti"},
    {"CUB", "cub/", "cub$", ""},
    {"Thrust's CUDA back end", "thrust/system/cuda/", "", ""},
    {"tensor cores", "mma.h", "nvcuda$", ""},
    {"cooperative groups", "cooperative_groups", "cooperative_groups cudaLaunchCooperative", ""},
    {"thread block clusters", "", "__cluster_dims__ cudaLaunchKernelEx cudaLaunchConfig_t", ""},
    {"asynchronous copies in a kernel", "cuda_pipeline cuda_awbarrier cuda/pipeline cuda/barrier",
     "__pipeline_", ""},
    {"inline PTX", "cuda/ptx", "", ""},
    {"bfloat16 and narrower types", "cuda_bf16 cuda_fp8 cuda_fp6 cuda_fp4", "__nv_bfloat __nv_fp",
     ""},
    {"the toolkit's complex numbers", "cuComplex.h", "", ""},
    {"SIMD video intrinsics", "",
     "__vabs __vadd __vavg __vcmp __vhadd __viadd __vibm __vim __vmax __vmin __vneg __vsad __vset "
     "__vsub",
     ""},
    {"textures and surfaces", "texture_ surface_",
     "tex1D tex2D tex3D texCubemap surf1D surf2D surf3D cudaTextureObject_t cudaTextureDesc "
     "cudaSurfaceObject_t cudaArray_t cudaMallocArray cudaChannelFormat cudaCreateChannelDesc "
     "cudaResourceDesc",
     ""},
    {"three-dimensional allocations", "",
     "cudaMalloc3D cudaMemcpy3D cudaMemset3D cudaPitchedPtr cudaExtent", ""},
    {"CUDA graphs", "", "cudaGraph cudaStreamBeginCapture", ""},
    {"memory pools of its own", "", "cudaMemPoolCreate cudaMemPoolProps cudaMallocFromPool", ""},
    {"access to other GPUs and processes", "",
     "cudaIpc cudaMemcpyPeer cudaDeviceCanAccessPeer cudaDeviceEnablePeer", ""},
    {"the CUDA driver API", "",
     "CUresult$ CUdevice CUcontext$ CUmodule$ CUfunction$ cuInit$ cuCtx cuDevice cuDriver cuMem "
     "cuModule cuLaunch",
     "cuda$ cudart cudadevrt"},
};

// What g++ or the assembler says of a feature that has no name of its own.
constexpr std::pair<std::string_view, std::string_view> symptoms[] = {
    {": Error: ", "inline PTX"},
    {" 'asm'", "inline PTX"},
    {"must specify a single register", "inline PTX"},
    {"'thrust::cuda' has not been declared", "Thrust's CUDA back end"},
    {"has no member named 'on'", "Thrust's CUDA back end"},
    {"call to 'cudaLaunchKernel(void*", "a launch through a void pointer"},
    {"call to 'cudaLaunchKernel(const void*", "a launch through a void pointer"},
};

// A program may well have a variable that only sounds like one of CUDA's.
class UnknownNames {
 public:
  explicit UnknownNames(std::string_view output) {
    for (const std::string_view phrase :
         {"' was not declared", "' has not been declared", "' does not name", "' is not a"}) {
      for (size_t at = 0; (at = output.find(phrase, at + 1)) != std::string_view::npos;) {
        const std::string_view before = output.substr(0, at);
        undeclared_.insert(before.substr(before.rfind('\'') + 1));
      }
    }
    constexpr std::string_view phrase = "undefined reference to `";
    for (size_t at = 0; (at = output.find(phrase, at)) != std::string_view::npos;) {
      at += phrase.size();
      undefined_.insert(output.substr(at, output.find_first_of("'`", at) - at));
    }
  }

  // The linker gives a name with its parameters.
  bool has(std::string_view name) const {
    const auto undefined = undefined_.lower_bound(name);
    return undeclared_.contains(name) ||
           (undefined != undefined_.end() && undefined->starts_with(name));
  }

 private:
  std::set<std::string_view> undeclared_;
  std::set<std::string_view> undefined_;
};

bool matches(std::string_view list, std::string_view text) {
  const std::vector<std::string_view> items = split(list, ' ');
  return std::any_of(items.begin(), items.end(), [text](std::string_view item) {
    return item.ends_with('$') ? text == item.substr(0, item.size() - 1) : text.starts_with(item);
  });
}

const Feature* find_feature(std::string_view Feature::*list, std::string_view text) {
  const auto* const found =
      std::find_if(std::begin(features), std::end(features),
                   [&](const Feature& each) { return matches(each.*list, text); });
  return found != std::end(features) ? found : nullptr;
}

// As the program would have named it: "/usr/include/cub/cub.cuh" is "cub/cub.cuh".
std::string_view as_included(std::string_view path) {
  for (const std::string_view root : {"cccl/", "include/"}) {
    if (const size_t at = path.rfind(root); at != std::string_view::npos) {
      return path.substr(at + root.size());
    }
  }
  return path;
}

// The header that is missing, and then those through which g++ reached its first error.
std::vector<std::string_view> headers_of_first_error(std::string_view output) {
  std::vector<std::string_view> chain;
  for (const std::string_view raw : split(output, '\n')) {
    const std::string_view line = trim(raw);
    if (starts_with_any(line, {"In file included from ", "from "})) {
      if (line.starts_with("In")) {
        chain.clear();
      }
      const std::string_view place = line.substr(line.find("from ") + 5);
      chain.push_back(as_included(place.substr(0, place.find(':'))));
    } else if (const size_t error = line.find("error: "); error != std::string_view::npos) {
      const std::string_view text = line.substr(error + 7);
      chain.insert(chain.begin(), as_included(line.substr(0, line.find(':'))));
      if (text.ends_with("No such file or directory")) {
        chain.insert(chain.begin(), text.substr(0, text.find(':')));
      }
      return chain;
    }
  }
  return {};
}

}  // namespace

NeedsGpu::NeedsGpu(std::string_view feature, std::string_view evidence)
    : Error(Error(sqlstate::feature_not_supported, "PL/CUDA function needs a GPU for {}", feature)
                .detail("The CPU device cannot run {}.", evidence)
                .hint("Call it on a server with a GPU, or give it another path under \"#ifdef "
                      "PLCUDA_CPU_DEVICE\".")) {}

// The outermost is the one that the program asked for.
void blame_gpu_header(std::string_view compiler_output) {
  std::vector<std::string_view> chain = headers_of_first_error(compiler_output);
  std::reverse(chain.begin(), chain.end());
  for (const std::string_view header : chain) {
    if (const Feature* const feature = find_feature(&Feature::headers, header)) {
      throw NeedsGpu(feature->name, fmt::format("what <{}> declares", header));
    }
    if (header.starts_with("thrust/")) {
      return;  // What it includes in turn is its own affair.
    }
  }
}

void blame_gpu_name(const Tokens& tokens, std::string_view compiler_output) {
  const UnknownNames unknown(compiler_output);
  std::set<std::string_view> tried;
  for (size_t index = 0; index < tokens.size(); ++index) {
    const std::string_view name = tokens[index];
    const bool is_suspect = tokens.is_word(index) &&
                            (name.starts_with("__") || unknown.has(name)) &&
                            tokens.is_users(index) && tried.insert(name).second;
    if (const Feature* const feature =
            is_suspect ? find_feature(&Feature::identifiers, name) : nullptr) {
      throw NeedsGpu(feature->name, fmt::format("\"{}\", at {}", name, tokens.place(index)));
    }
  }
}

void blame_gpu_symptom(std::string_view compiler_output) {
  for (const std::string_view line : split(compiler_output, '\n')) {
    for (const auto& [phrase, feature] : symptoms) {
      if (contains_any(line, {": error: ", ": Error: "}) && contains(line, phrase)) {
        throw NeedsGpu(feature,
                       fmt::format("the code of which g++ says: {}", trim(line).substr(0, 300)));
      }
    }
  }
}

bool is_gpu_library(std::string_view name) {
  return find_feature(&Feature::libraries, name) != nullptr;
}

}  // namespace plcuda::compiler
