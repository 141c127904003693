//! Cuts normalised text into words and punctuation marks.
//!
//! A word is a run of letters, digits and marks. Unicode's own rule would keep `example.com` whole,
//! whose parts are what tells. Runs in scripts without spaces are cut by ICU's dictionaries.

use icu_segmenter::WordSegmenter;
use rayon::prelude::*;
use unicode_normalization::char::is_combining_mark;

use super::normalize::normalize;
use crate::{Control, Result};

/// The words of each text as a reader would write them: in lower case, but with their marks.
pub fn split_words(texts: &[&str], control: &Control) -> Result<Vec<Vec<String>>> {
    let split = |buffer: &mut String, text: &&str| {
        control.check()?;
        normalize(text, true, buffer);
        let mut words = Vec::new();
        for_each_token(buffer, |token| {
            if token.starts_with(char::is_alphanumeric) {
                words.push(token.to_owned());
            }
        });
        Ok(words)
    };
    texts.par_iter().map_init(String::new, split).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Space,
    Punctuation,
    Letter,
    /// A letter of a script that has no spaces between its words.
    Unspaced,
}

/// Calls `emit` with each word, and with each other character that is not a space.
pub(super) fn for_each_token<'a>(text: &'a str, mut emit: impl FnMut(&'a str)) {
    let (mut start, mut run) = (0, Class::Space);
    for (end, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let class = classify(c, run);
        if class == run && class != Class::Punctuation {
            continue;
        }
        match run {
            Class::Space => {}
            Class::Unspaced => segment(&text[start..end], &mut emit),
            _ => emit(&text[start..end]),
        }
        (start, run) = (end, class);
    }
}

#[inline]
fn classify(c: char, run: Class) -> Class {
    match c {
        'a'..='z' | '0'..='9' => Class::Letter,
        _ if c.is_whitespace() || c.is_control() => Class::Space,
        _ if c.is_ascii() => Class::Punctuation,
        _ if is_combining_mark(c) && matches!(run, Class::Letter | Class::Unspaced) => run,
        _ if !c.is_alphanumeric() => Class::Punctuation,
        // Thai and Lao, Myanmar, Khmer, kana and Han.
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => {
            Class::Unspaced
        }
        '\u{3005}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'.. => Class::Unspaced,
        _ => Class::Letter,
    }
}

fn segment<'a>(run: &'a str, emit: &mut impl FnMut(&'a str)) {
    let mut start = 0;
    for end in WordSegmenter::new_dictionary(Default::default())
        .segment_str(run)
        .skip(1)
    {
        emit(&run[start..end]);
        start = end;
    }
}
