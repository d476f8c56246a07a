;; The benchmark's task as an Extism plugin. It takes plain text and parses no JSON, so it has
;; less to do than the skill that it is compared with.
(module
  (import "extism:host/env" "input_length" (func $input_length (result i64)))
  (import "extism:host/env" "input_load_u8" (func $input_byte (param i64) (result i32)))
  (import "extism:host/env" "alloc" (func $alloc (param i64) (result i64)))
  (import "extism:host/env" "store_u8" (func $store_byte (param i64 i32)))
  (import "extism:host/env" "output_set" (func $output_set (param i64 i64)))

  ;; What Rust gives any module: its stack, and a page of data.
  (memory (export "memory") 17)
  (data (i32.const 0x100041) "\01\00\00\00\01\00\00\00\01\00\00\00\00\00\01\00\00\00\00\00\01")
  (data (i32.const 0x100061) "\01\00\00\00\01\00\00\00\01\00\00\00\00\00\01\00\00\00\00\00\01")

  (func (export "count_vowels") (result i32)
    (local $left i64) (local $count i32) (local $output i64)
    (local.set $left (call $input_length))
    (loop $next
      (if (i64.ne (local.get $left) (i64.const 0))
        (then
          (local.set $left (i64.sub (local.get $left) (i64.const 1)))
          (local.set $count
            (i32.add
              (local.get $count)
              (i32.load8_u offset=0x100000 (call $input_byte (local.get $left)))))
          (br $next))))
    (local.set $output (call $alloc (i64.const 1)))
    (call $store_byte (local.get $output) (local.get $count))
    (call $output_set (local.get $output) (i64.const 1))
    i32.const 0))
