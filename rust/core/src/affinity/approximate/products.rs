//! Dot products of quantised rows, in tiles of four by four.
//!
//! The sums are exact, so every instruction set gives the same result. The compiler does not emit
//! x86's pairwise multiply-add in a blocked loop, so those versions use intrinsics.

use bytemuck::cast_slice;

use crate::simd::InstructionSet;

/// The 16-bit words in a cache line.
pub const LINE: usize = 32;

pub type Line = [i16; LINE];

/// What a 16-bit word holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// One signed code.
    Fine,
    /// Two codes from 0 to 127, which are the same as signed and as unsigned bytes.
    Coarse,
}

/// Rows of `depth` cache lines each.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub lines: &'a [Line],
    pub depth: usize,
    pub precision: Precision,
}

/// `tile[4 * r + l]` belongs to right row `r` and left row `l`.
pub type Tile = [u32; 16];

impl Precision {
    /// The dot product of two rows, modulo 2^32.
    #[inline(always)]
    pub fn dot(self, first: &[i16], second: &[i16]) -> u32 {
        #[inline(always)]
        fn sum<C: Copy + Into<i32>>(first: &[C], second: &[C]) -> u32 {
            let terms = (first.iter().zip(second)).map(|(&a, &b)| a.into() * b.into());
            terms.fold(0, i32::wrapping_add) as u32
        }
        match self {
            Self::Fine => sum(first, second),
            Self::Coarse => sum::<i8>(cast_slice(first), cast_slice(second)),
        }
    }
}

impl<'a> Table<'a> {
    #[inline(always)]
    pub fn row(self, row: u32) -> &'a [Line] {
        &self.lines[row as usize * self.depth..][..self.depth]
    }

    /// Fills one tile of `out` for each group of four rows in `right`.
    #[inline]
    pub fn multiply(
        self,
        set: InstructionSet,
        left: [u32; 4],
        right: &[[u32; 4]],
        out: &mut [Tile],
    ) {
        match set.name() {
            #[cfg(target_arch = "x86_64")]
            "avx512" if is_x86_feature_detected!("avx512vnni") => {
                // SAFETY: a set exists only on a machine that has it, and VNNI was just detected.
                unsafe { x86::vnni(self, left, right, out) }
            }
            // SAFETY: a set exists only on a machine that has it.
            #[cfg(target_arch = "x86_64")]
            "avx512" => unsafe { x86::avx512(self, left, right, out) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            "avx2" => unsafe { x86::avx2(self, left, right, out) },
            _ => self.multiply_scalar(left, right, out),
        }
    }

    fn multiply_scalar(self, left: [u32; 4], right: &[[u32; 4]], out: &mut [Tile]) {
        for (right, tile) in right.iter().zip(out) {
            for (lane, product) in tile.iter_mut().enumerate() {
                let first = self.row(left[lane % 4]).as_flattened();
                *product = self
                    .precision
                    .dot(first, self.row(right[lane / 4]).as_flattened());
            }
        }
    }
}

/// Returns a mask of the lanes that are within their limits. The compiler does not vectorise this
/// itself.
#[inline(always)]
pub fn at_most(set: InstructionSet, tile: &Tile, limits: &Tile) -> u32 {
    match set.name() {
        // SAFETY: a set exists only on a machine that has it.
        #[cfg(target_arch = "x86_64")]
        "avx512" => unsafe { x86::at_most_512(tile, limits) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        "avx2" => unsafe { x86::at_most_256(tile, limits) },
        _ => (0..16)
            .map(|lane| u32::from(tile[lane] <= limits[lane]) << lane)
            .sum(),
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Line, Precision, Table, Tile};

    #[inline(always)]
    fn rows<'a>(table: Table<'a>, [a, b, c, d]: [u32; 4]) -> [&'a [Line]; 4] {
        [table.row(a), table.row(b), table.row(c), table.row(d)]
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    pub fn at_most_512(tile: &Tile, limits: &Tile) -> u32 {
        _mm512_cmple_epu32_mask(cast(*tile), cast(*limits)).into()
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn at_most_256(tile: &Tile, limits: &Tile) -> u32 {
        let [tile, limits]: [[__m256i; 2]; 2] = [cast(*tile), cast(*limits)];
        let bits = |half: usize| {
            let least = _mm256_min_epu32(tile[half], limits[half]);
            _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(least, tile[half]))) as u32
        };
        bits(0) | bits(1) << 8
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    pub fn vnni(table: Table, left: [u32; 4], right: &[[u32; 4]], out: &mut [Tile]) {
        match table.precision {
            Precision::Fine => by_512(table, left, right, out, |sum, a, b| {
                _mm512_dpwssd_epi32(sum, a, b)
            }),
            Precision::Coarse => by_512(table, left, right, out, |sum, a, b| {
                _mm512_dpbusd_epi32(sum, a, b)
            }),
        }
    }

    #[target_feature(enable = "avx512f,avx512bw")]
    pub fn avx512(table: Table, left: [u32; 4], right: &[[u32; 4]], out: &mut [Tile]) {
        match table.precision {
            Precision::Fine => by_512(table, left, right, out, |sum, a, b| {
                _mm512_add_epi32(sum, _mm512_madd_epi16(a, b))
            }),
            Precision::Coarse => by_512(table, left, right, out, |sum, a, b| {
                let pairs = _mm512_maddubs_epi16(a, b);
                _mm512_add_epi32(sum, _mm512_madd_epi16(pairs, _mm512_set1_epi16(1)))
            }),
        }
    }

    #[target_feature(enable = "avx2")]
    pub fn avx2(table: Table, left: [u32; 4], right: &[[u32; 4]], out: &mut [Tile]) {
        match table.precision {
            Precision::Fine => by_256(table, left, right, out, 0, |[a, b], [c, d]| {
                _mm256_add_epi32(_mm256_madd_epi16(a, c), _mm256_madd_epi16(b, d))
            }),
            // A sum of four products fits in 16 bits only if unsigned, so 2^15 is subtracted before
            // widening.
            Precision::Coarse => by_256(table, left, right, out, 1 << 16, |[a, b], [c, d]| {
                let sums = _mm256_add_epi16(_mm256_maddubs_epi16(c, a), _mm256_maddubs_epi16(d, b));
                let lowered = _mm256_xor_si256(sums, _mm256_set1_epi16(i16::MIN));
                _mm256_madd_epi16(lowered, _mm256_set1_epi16(1))
            }),
        }
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512bw")]
    fn by_512(
        table: Table,
        left: [u32; 4],
        right: &[[u32; 4]],
        out: &mut [Tile],
        add_products: impl Fn(__m512i, __m512i, __m512i) -> __m512i,
    ) {
        let left = rows(table, left);
        for (&right, tile) in right.iter().zip(out) {
            let right = rows(table, right);
            let mut sums = [[_mm512_setzero_si512(); 4]; 4];
            for line in 0..table.depth {
                for (sums, right) in sums.iter_mut().zip(&right) {
                    for (sum, left) in sums.iter_mut().zip(&left) {
                        *sum = add_products(*sum, cast(left[line]), cast(right[line]));
                    }
                }
            }
            // Each step halves the number of vectors, and interleaves what they sum.
            let singles =
                |a, b| _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
            let pairs =
                |a, b| _mm512_add_epi32(_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b));
            let fours = |a, b| {
                let even = _mm512_shuffle_i32x4::<0b10_00_10_00>(a, b);
                _mm512_add_epi32(even, _mm512_shuffle_i32x4::<0b11_01_11_01>(a, b))
            };
            let fold = |[a, b, c, d]: [__m512i; 4]| pairs(singles(a, b), singles(c, d));
            let low = fours(fold(sums[0]), fold(sums[1]));
            *tile = cast(fours(low, fours(fold(sums[2]), fold(sums[3]))));
        }
    }

    /// Each lane that `products` returns for two cache lines is too small by `shortfall`.
    #[target_feature(enable = "avx2")]
    fn by_256(
        table: Table,
        left: [u32; 4],
        right: &[[u32; 4]],
        out: &mut [Tile],
        shortfall: i32,
        products: impl Fn([__m256i; 2], [__m256i; 2]) -> __m256i,
    ) {
        let left = rows(table, left);
        let start = _mm256_set1_epi32(shortfall.wrapping_mul(table.depth as i32));
        for (&right, tile) in right.iter().zip(out) {
            // Half a tile is accumulated at a time.
            let right = rows(table, right);
            for (right, out) in right
                .as_chunks::<2>()
                .0
                .iter()
                .zip(tile.as_chunks_mut::<8>().0)
            {
                let mut sums = [[start; 4]; 2];
                for (sums, right) in sums.iter_mut().zip(right) {
                    let [a, b, c, d] = left;
                    for ((((&line, &a), &b), &c), &d) in right.iter().zip(a).zip(b).zip(c).zip(d) {
                        for (sum, left) in sums.iter_mut().zip([a, b, c, d]) {
                            *sum = _mm256_add_epi32(*sum, products(cast(left), cast(line)));
                        }
                    }
                }
                let fold = |[a, b, c, d]: [__m256i; 4]| {
                    _mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d))
                };
                let (first, second) = (fold(sums[0]), fold(sums[1]));
                let low = _mm256_permute2x128_si256::<0x20>(first, second);
                let high = _mm256_permute2x128_si256::<0x31>(first, second);
                *out = cast(_mm256_add_epi32(low, high));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::Rng;

    #[test]
    fn every_instruction_set_compares_unsigned() {
        let tile = std::array::from_fn(|lane| (lane as u32) << 28);
        for set in InstructionSet::available() {
            assert_eq!(at_most(set, &tile, &[9 << 28; 16]), (1 << 10) - 1);
            assert_eq!(at_most(set, &[9 << 28; 16], &tile), 0xffff - ((1 << 9) - 1));
        }
    }

    #[test]
    fn every_instruction_set_gives_the_products() {
        for (precision, mask) in [(Precision::Fine, -1), (Precision::Coarse, 0x7f7f)] {
            let mut rng = Rng::new(0);
            let mut line = || std::array::from_fn(|_| rng.bits() as i16 & mask);
            let lines: Vec<Line> = (0..30).map(|_| line()).collect();
            let table = Table {
                lines: &lines,
                depth: 3,
                precision,
            };
            let (left, right) = ([9, 0, 4, 2], [[1, 2, 3, 4], [8, 8, 7, 5]]);
            let mut expected = [[0; 16]; 2];
            table.multiply_scalar(left, &right, &mut expected);
            for set in InstructionSet::available() {
                let mut found = [[0; 16]; 2];
                table.multiply(set, left, &right, &mut found);
                assert_eq!(found, expected, "{}", set.name());
            }
        }
    }
}
