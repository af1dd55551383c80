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
  const size_t bound = ZSTD_compressBound(bytes.size());
  const auto room = std::make_unique_for_overwrite<char[]>(bound);
  const size_t size = ZSTD_compress2(context.get(), room.get(), bound, bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // With room for the bound, nothing else is.
  return {room.get(), size};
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
  std::string bytes;
  size_t size = 0;
  bytes.resize_and_overwrite(stated, [&](char* room, size_t /*size*/) {
    size = ZSTD_decompressDCtx(context.get(), room, stated, compressed.data(), compressed.size());
    return size == stated ? size : 0;
  });
  if (size != stated) {
    return absl::InvalidArgumentError(
        absl::StrCat("damaged Zstandard frame: ", ZSTD_getErrorName(size)));
  }
  return bytes;
}

}  // namespace frametap
