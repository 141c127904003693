//! Gives one spelling to a word that can be typed in several ways.

use unicode_normalization::UnicodeNormalization;

/// Writes `text` to `out` in lower case and NFKC, with plain quotes and dashes.
///
/// Unless `keep_marks`, the marks that writers often omit are removed too.
pub(super) fn normalize(text: &str, keep_marks: bool, out: &mut String) {
    out.clear();
    if text.is_ascii() {
        out.push_str(text);
        out.make_ascii_lowercase();
        return;
    }
    // Vietnamese words differ in little but their accents.
    let keep_accents = keep_marks || is_vietnamese(text);
    for piece in text.split_inclusive(' ') {
        if piece.is_ascii() {
            out.extend(piece.chars().map(|c| c.to_ascii_lowercase()));
            continue;
        }
        let mut base = ' ';
        let decomposed = piece.chars().map(plain_punctuation).nfkd();
        let kept = decomposed.flat_map(char::to_lowercase).filter(|&c| {
            if !is_accent(c) {
                base = c;
            }
            let is_optional = is_vowel_point(c) && !keep_marks;
            !(is_invisible(c) || is_optional || (is_optional_accent(c, base) && !keep_accents))
        });
        for c in kept.nfc() {
            push_folded(c, keep_marks, out);
        }
    }
}

fn push_folded(c: char, keep_marks: bool, out: &mut String) {
    match c {
        'ß' if !keep_marks => out.push_str("ss"),
        'ς' if !keep_marks => out.push('σ'),
        // NFKC splits the Thai and Lao vowel AM, but the dictionaries have it whole.
        '\u{e32}' | '\u{eb2}' if out.ends_with(['\u{e4d}', '\u{ecd}']) => {
            out.pop();
            out.push(if c == '\u{e32}' { '\u{e33}' } else { '\u{eb3}' });
        }
        _ => out.push(c),
    }
}

fn plain_punctuation(c: char) -> char {
    match c {
        '\u{2018}'..='\u{201b}' | '\u{2032}' | '\u{2bc}' | '´' | '‹' | '›' => '\'',
        '\u{201c}'..='\u{201f}' | '\u{2033}' | '«' | '»' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{200b}' => ' ',
        _ => c,
    }
}

fn is_vietnamese(text: &str) -> bool {
    let is_typical = |c| {
        matches!(
            c,
            '\u{1ea0}'..='\u{1ef9}' | '\u{309}' | '\u{31b}' | '\u{323}'
        )
    };
    text.chars()
        .any(|c| is_typical(c) || matches!(c, 'ơ' | 'ư' | 'Ơ' | 'Ư'))
}

fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}')
}

/// Cyrillic letters with a breve are letters of their own.
fn is_optional_accent(c: char, base: char) -> bool {
    is_accent(c) && !(c == '\u{306}' && matches!(base, '\u{400}'..='\u{4ff}'))
}

/// The Hebrew and Arabic vowel signs, and the Arabic elongation.
fn is_vowel_point(c: char) -> bool {
    matches!(
        c,
        '\u{591}'..='\u{5bd}' | '\u{5bf}' | '\u{5c1}' | '\u{5c2}' | '\u{5c7}'
    ) || matches!(c, '\u{640}' | '\u{64b}'..='\u{65f}' | '\u{670}')
}

/// Soft hyphens, joiners, direction marks and variation selectors.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}
