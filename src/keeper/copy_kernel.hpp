// One launch makes many small copies: dropping scattered rows would otherwise cost a driver call
// for each. It is PTX, which the driver compiles, so that the keeper needs no toolkit.
#pragma once

#include "driver/driver.hpp"

namespace plcuda::keeper::copy_kernel {

struct Copy {
  driver::Address target;
  driver::Address source;
  uint64_t size;
};

inline constexpr const char* name = "copy_pieces";
inline constexpr unsigned block_threads = 256;

// Block b makes copies[b]: four bytes at a time if all of it is aligned for that, else one.
inline constexpr const char* source = R"(
.version 7.0
.target sm_52
.address_size 64

.visible .entry copy_pieces(.param .u64 copies)
{
  .reg .pred %done, %ragged;
  .reg .b32 %block, %thread, %threads, %value;
  .reg .b64 %copy, %target, %source, %size, %bits, %at, %step, %from, %to;

  ld.param.u64 %copy, [copies];
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mov.u32 %threads, %ntid.x;
  mad.wide.u32 %copy, %block, 24, %copy;
  ld.global.u64 %target, [%copy];
  ld.global.u64 %source, [%copy+8];
  ld.global.u64 %size, [%copy+16];

  or.b64 %bits, %target, %source;
  or.b64 %bits, %bits, %size;
  and.b64 %bits, %bits, 3;
  setp.ne.u64 %ragged, %bits, 0;
  cvt.u64.u32 %at, %thread;
  cvt.u64.u32 %step, %threads;
  @!%ragged shl.b64 %at, %at, 2;
  @!%ragged shl.b64 %step, %step, 2;

NEXT:
  setp.ge.u64 %done, %at, %size;
  @%done ret;
  add.u64 %from, %source, %at;
  add.u64 %to, %target, %at;
  @%ragged ld.global.u8 %value, [%from];
  @%ragged st.global.u8 [%to], %value;
  @!%ragged ld.global.u32 %value, [%from];
  @!%ragged st.global.u32 [%to], %value;
  add.u64 %at, %at, %step;
  bra NEXT;
}
)";

}  // namespace plcuda::keeper::copy_kernel
