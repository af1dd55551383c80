#include "proto/wire/compression.h"

#include <zstd.h>

#include <memory>
#include <new>

#include "absl/strings/str_cat.h"

namespace frametap {

std::string Compress(std::string_view bytes, Texture texture) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  const bool noisy = texture != Texture::kRepetitive;
  const int level = texture == Texture::kRuns ? -16 : (noisy ? 1 : 3);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, 7);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, noisy ? 8 : 0);
  std::string compressed(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress2(context.get(), compressed.data(), compressed.size(),
                                     bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // With room for the bound, nothing else is.
  compressed.resize(size);
  compressed.shrink_to_fit();
  return compressed;
}

absl::StatusOr<std::string> Decompress(std::string_view compressed, size_t max_bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  // The codes for an unknown size and a bad header are the largest numbers.
  const auto stated = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (stated > max_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("not a Zstandard frame with a stated size of at most ", max_bytes, " bytes"));
  }
  std::string bytes(stated, '\0');
  const size_t size = ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(),
                                          compressed.data(), compressed.size());
  if (size != stated) {
    return absl::InvalidArgumentError(
        absl::StrCat("damaged Zstandard frame: ", ZSTD_getErrorName(size)));
  }
  return bytes;
}

}  // namespace frametap
