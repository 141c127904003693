//! Run-time selection of SIMD instructions, and prefetching.

use std::sync::OnceLock;

use pulp::{Arch, WithSimd};

/// A set of vector instructions that this machine can run.
#[derive(Debug, Clone, Copy)]
pub struct InstructionSet {
    name: &'static str,
    arch: Arch,
}

impl InstructionSet {
    /// Returns every set that this machine supports, from scalar to the widest.
    pub fn available() -> Vec<Self> {
        let candidates = [
            ("plain", Some(Arch::Scalar)),
            #[cfg(target_arch = "x86_64")]
            ("avx2", pulp::x86::V3::try_new().map(Arch::V3)),
            #[cfg(target_arch = "x86_64")]
            ("avx512", pulp::x86::V4::try_new().map(Arch::V4)),
            #[cfg(target_arch = "aarch64")]
            ("neon", pulp::aarch64::Neon::try_new().map(Arch::Neon)),
        ];
        let supported = |(name, arch): (_, Option<Arch>)| Some(Self { name, arch: arch? });
        candidates.into_iter().filter_map(supported).collect()
    }

    /// The set that the variable `SUFFUSE_SIMD` names if it is available, otherwise the widest.
    pub fn detect() -> Self {
        static CHOICE: OnceLock<InstructionSet> = OnceLock::new();
        *CHOICE.get_or_init(|| {
            let wanted = std::env::var("SUFFUSE_SIMD").unwrap_or_default();
            let sets = Self::available();
            let named = sets.iter().position(|set| set.name == wanted);
            sets[named.unwrap_or(sets.len() - 1)]
        })
    }

    /// "plain", "avx2", "avx512" or "neon".
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The size of a vector in bytes. The compiler vectorises even scalar code to 16 bytes.
    pub fn vector_bytes(self) -> usize {
        match self.name {
            "avx512" => 64,
            "avx2" => 32,
            _ => 16,
        }
    }

    /// Whether the set has a fused multiply-add. The scalar set would call a slow library function.
    pub fn fuses(self) -> bool {
        !matches!(self.arch, Arch::Scalar)
    }

    /// Runs `kernel` compiled for this set. Only code that is inlined into it benefits, so mark
    /// the kernel and its helpers `#[inline(always)]`, and call this inside each parallel task.
    #[inline(always)]
    pub fn dispatch<K: WithSimd>(self, kernel: K) -> K::Output {
        self.arch.dispatch(kernel)
    }

    /// As [`Self::dispatch`] for an `#[inline(always)]` closure. Without this bound the closure is
    /// called through a shim, which is compiled for the oldest instructions if it is not inlined.
    #[inline(always)]
    pub fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
        self.arch.dispatch(kernel)
    }
}

/// Prefetches `values[index]`, so that the memory latency overlaps with other work.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], index: usize) {
    let address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch reads nothing and cannot fault, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
