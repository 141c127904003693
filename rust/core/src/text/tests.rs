use super::*;
use crate::Control;

fn terms(text: &str) -> Vec<u64> {
    count_documents(&[text], TermRule::Ngrams, &Control::default())
        .unwrap()
        .0
}

#[test]
fn other_ways_to_type_a_text_give_the_same_terms() {
    let pairs = [
        ("It’s “FREE”\u{a0}now", "it's \"free\" now"),
        ("ＣＡＦÉ Straße", "cafe strasse"),
        ("كِتَـاب", "كتاب"),
        ("שָׁלוֹם", "שלום"),
        ("ΟΔΌΣ co\u{ad}op", "οδος coop"),
        ("ｶﾞｽ", "ガス"),
    ];
    for (one, other) in pairs {
        assert_eq!(terms(one), terms(other), "{one}");
    }
    assert_ne!(terms("bạn"), terms("bản"));
    assert_ne!(terms("мой"), terms("мои"));
}

#[test]
fn words_are_whole_in_every_script() {
    let texts = ["यह किताब है।", "我喜欢音乐", "น้ำดื่มสะอาด", "See Café.com/a_b"];
    let words = split_words(&texts, &Control::default()).unwrap();
    assert_eq!(words[0], ["यह", "किताब", "है"]);
    assert_eq!(words[1], ["我", "喜欢", "音乐"]);
    assert_eq!(words[2].last().unwrap(), "สะอาด");
    assert_eq!(words[3], ["see", "café", "com", "a", "b"]);
}

#[test]
fn a_row_has_the_weights_of_the_formula() {
    let (texts, control) = (["a a a b", ""], Control::default());
    let (hashes, _) = count_documents(&texts, TermRule::Stems, &control).unwrap();
    let words: Vec<u64> = hashes.into_iter().filter(|hash| hash & 3 == 0).collect();
    let vocabulary = Vocabulary::new(&words, &[1.0, 1.0], TermRule::Stems).unwrap();
    let mut rows = vocabulary
        .transform(&texts, f32::INFINITY, &control)
        .unwrap();
    rows.values.sort_by(f32::total_cmp);
    assert_eq!(rows.lengths, [2, 0]);
    assert!((rows.values[1] / rows.values[0] - (1.0 + 3f32.ln())).abs() < 0.02);
    assert!((rows.values[0].hypot(rows.values[1]) - 1.0).abs() < 1e-6);
}
