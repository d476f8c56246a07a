//! Extism, through its C library, making a fresh plugin from compiled code for each call.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::{ptr, slice};

use anyhow::{Result, ensure};
use libloading::Library;

type Handle = *mut c_void;
type Message = *mut *mut c_char;
type Compile = unsafe extern "C" fn(*const u8, u64, Handle, u64, bool, Message) -> Handle;

pub struct Extism {
    compiled: Handle,
    new: unsafe extern "C" fn(Handle, Message) -> Handle,
    call: unsafe extern "C" fn(Handle, *const c_char, *const u8, u64) -> i32,
    output: unsafe extern "C" fn(Handle) -> *const u8,
    output_length: unsafe extern "C" fn(Handle) -> u64,
    free: unsafe extern "C" fn(Handle),
}

impl Extism {
    pub fn load(library: &Path, plugin: &Path) -> Result<Self> {
        let wasm = std::fs::read(plugin)?;
        // SAFETY: the signatures are those of extism.h, and the library is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(library)?));
            let compile = library.get::<Compile>(b"extism_compiled_plugin_new")?;
            let (none, mut message) = (ptr::null_mut(), ptr::null_mut());
            let compiled = compile(wasm.as_ptr(), wasm.len() as u64, none, 0, false, &mut message);
            ensure!(!compiled.is_null(), "Extism refused the plugin");
            Ok(Self {
                compiled,
                new: *library.get(b"extism_plugin_new_from_compiled")?,
                call: *library.get(b"extism_plugin_call")?,
                output: *library.get(b"extism_plugin_output_data")?,
                output_length: *library.get(b"extism_plugin_output_length")?,
                free: *library.get(b"extism_plugin_free")?,
            })
        }
    }

    pub fn count_vowels(&self, text: &str) -> Result<Vec<u8>> {
        // SAFETY: the plugin is checked before use, and its output is copied before it is freed.
        unsafe {
            let plugin = (self.new)(self.compiled, &mut ptr::null_mut());
            ensure!(!plugin.is_null(), "Extism made no plugin");
            let name = c"count_vowels".as_ptr();
            ensure!((self.call)(plugin, name, text.as_ptr(), text.len() as u64) == 0, "it failed");
            let length = (self.output_length)(plugin) as usize;
            let count = slice::from_raw_parts((self.output)(plugin), length).to_vec();
            (self.free)(plugin);
            Ok(count)
        }
    }
}
