//! The choice of vector instructions, made at run time.

use std::sync::OnceLock;

use pulp::{Arch, WithSimd};

/// A set of vector instructions that this machine can run.
#[derive(Debug, Clone, Copy)]
pub struct InstructionSet {
    name: &'static str,
    arch: Arch,
}

impl InstructionSet {
    /// Every set that this machine can run: the plain one first, the widest last.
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

    /// The size of a vector; the compiler makes 16 bytes even of plain code.
    pub fn vector_bytes(self) -> usize {
        match self.name {
            "avx512" => 64,
            "avx2" => 32,
            _ => 16,
        }
    }

    /// Whether it multiplies and adds in one step. The plain set would call a slow function.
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
