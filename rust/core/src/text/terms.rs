//! The terms of a text: its words, their character n-grams, and its pairs of adjacent words.

use crate::{Error, Result};

/// The kind of a term is in the lowest two bits of its hash.
pub(super) const WORD: u64 = 0;
pub(super) const SUBWORD: u64 = 1;
pub(super) const BIGRAM: u64 = 2;

const STEM_LENGTH: usize = 5;
/// A longer word is a code or a sequence, and is not corrected.
const MAX_EDIT_LENGTH: usize = 20;

/// Which parts of a word are terms. Under both rules, each Han character counts as a word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TermRule {
    /// Its character 3-grams and 4-grams, which match inflected, compound and misspelt words.
    Ngrams,
    /// Its first five characters. In a large corpus, co-occurrence does the rest.
    Stems,
}

impl TermRule {
    /// The rule that a model file names.
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "ngrams" => Ok(Self::Ngrams),
            "stems" => Ok(Self::Stems),
            _ => Err(Error::invalid(
                "rule",
                format!("is {name:?}, which is not known"),
            )),
        }
    }
}

/// Turns a sequence of tokens into the hashes of their terms.
pub(super) struct TermWriter {
    rule: TermRule,
    previous: u64,
    characters: Vec<char>,
}

impl TermWriter {
    pub fn new(rule: TermRule) -> Self {
        Self {
            rule,
            previous: 0,
            characters: Vec::new(),
        }
    }

    /// Starts a text. Its first word forms a bigram with the start, which often shows its type.
    pub fn restart(&mut self) {
        self.previous = 0;
    }

    pub fn write(&mut self, token: &str, mut emit: impl FnMut(u64)) {
        let subword = |part: &[char]| finish(fold(part.iter().copied()), SUBWORD);
        self.characters.clear();
        if token.starts_with(is_ideograph) {
            // Such a character has a meaning of its own, and the dictionary lacks many words.
            for character in token.chars() {
                self.write_word(hash_word([character].into_iter()), &mut emit);
                emit(subword(&[character]));
            }
            if token.chars().nth(1).is_some() {
                emit(finish(fold(token.chars()), SUBWORD));
            }
            return;
        }
        self.write_word(hash_word(token.chars()), &mut emit);
        let characters = &mut self.characters;
        let lengths = match self.rule {
            _ if !token.starts_with(char::is_alphanumeric) => return,
            _ if token.starts_with(is_hangul) => [2, 3],
            TermRule::Ngrams => [3, 4],
            TermRule::Stems if token.len() < STEM_LENGTH => return,
            TermRule::Stems => return emit(finish(fold(token.chars().take(STEM_LENGTH)), SUBWORD)),
        };
        characters.extend([' '].into_iter().chain(token.chars()).chain([' ']));
        for length in lengths {
            characters
                .windows(length)
                .for_each(|part| emit(subword(part)));
        }
    }

    fn write_word(&mut self, word: u64, emit: &mut impl FnMut(u64)) {
        emit(word);
        emit(finish(self.previous.rotate_left(23) ^ word, BIGRAM));
        self.previous = word;
    }
}

/// The first word that `is_known` and is one slip of the fingers away from `word`.
pub(super) fn correct_spelling(word: &str, is_known: impl Fn(u64) -> bool) -> Option<String> {
    let letters: Vec<char> = word.chars().collect();
    if !(STEM_LENGTH..=MAX_EDIT_LENGTH).contains(&letters.len()) {
        return None;
    }
    let attempt = |at: usize, removed: usize, inserted: &[char]| {
        let edited = letters[..at]
            .iter()
            .chain(inserted)
            .chain(letters.get(at + removed..)?);
        is_known(hash_word(edited.clone().copied())).then(|| edited.collect())
    };
    let swapped = (1..letters.len()).find_map(|i| attempt(i - 1, 2, &[letters[i], letters[i - 1]]));
    swapped.or_else(|| {
        (1..=letters.len()).find_map(|at| {
            let with = |c| attempt(at, 0, &[c]).or_else(|| attempt(at, 1, &[c]));
            attempt(at, 1, &[]).or_else(|| ('a'..='z').find_map(with))
        })
    })
}

pub(super) fn hash_word(characters: impl Iterator<Item = char>) -> u64 {
    finish(fold(characters), WORD)
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{20000}'..)
}

/// A character of Hangul is a syllable, so its n-grams are shorter.
fn is_hangul(c: char) -> bool {
    matches!(c, '\u{ac00}'..='\u{d7af}')
}

/// FNV-1a over code points. A library's hash could change between its versions.
fn fold(characters: impl Iterator<Item = char>) -> u64 {
    let step = |hash: u64, c| (hash ^ u64::from(c)).wrapping_mul(0x0000_0100_0000_01b3);
    characters.fold(0xcbf2_9ce4_8422_2325, step)
}

/// Mixes the bits, since the vocabulary is indexed by the highest ones.
fn finish(hash: u64, kind: u64) -> u64 {
    let mixed = (hash ^ (hash >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    ((mixed ^ (mixed >> 32)) & !3) | kind
}
