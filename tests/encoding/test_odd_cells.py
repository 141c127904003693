"""A few odd cells or rows decide nothing, in the library and in the command."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import load_wine

import suffuse as sf
from suffuse.cli import main
from suffuse.encoding import Encoder

pytestmark = pytest.mark.filterwarnings("ignore:column '.*' holds", "ignore:the last row")

N = 200
TRUTH = np.array(["low", "high"] * (N // 2))
KNOWN = np.where(np.arange(N) < 12, TRUTH, None)
RNG = np.random.default_rng(0)
SIZE = np.where(TRUTH == "low", 20, 70) + RNG.uniform(0, 9, N).round(1)
NOISE = RNG.normal(size=N).round(2)


def spelled(form):
    return [form.format(size) for size in SIZE]


def dated(form, unit="D"):
    return list((pd.Timestamp("2023-01-01") + pd.to_timedelta(SIZE * 10, unit)).strftime(form))


def but(cells, *odd):
    return [*cells[: -len(odd)], *odd]


@pytest.fixture
def command(tmp_path):
    def run(frame, *options, sep=","):
        frame.to_csv(tmp_path / "in.csv", index=False, sep=sep)
        out = tmp_path / "out.csv"
        code = main(["label", str(tmp_path / "in.csv"), "-t", "y", "-q", "-o", str(out), *options])
        return (
            pd.read_csv(out, sep=None, engine="python")["predicted"].to_numpy()
            if code == 0
            else None
        )

    return run


def values(cells, **options):
    return Encoder("none", **options).fit_transform(pa.table({"a": cells})).values[:, 0]


COLUMNS = {
    "wild": but(SIZE, 999_999),
    "stray comma": but(spelled("{:.1f}"), "70,8"),
    "word among dates": but(dated("%Y-%m-%d"), "unknown", "0000-00-00"),
    "kilograms": spelled("{:.1f} kg"),
    "euros": spelled("EUR {:.2f}"),
    "degrees": spelled("{:.1f}°"),
    "times": dated("%H:%M", "min"),
    "utc": dated("%Y-%m-%d %H:%M:%S UTC"),
    "bounds": but(spelled("{:.1f}"), "<0.5", ">100"),
    "years": 1800 + SIZE.argsort().argsort(),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_the_one_informative_column_is_used(name, command):
    frame = pd.DataFrame({"a": COLUMNS[name], "b": NOISE, "y": KNOWN})
    labels = sf.label(frame, "y").labels
    assert (labels == TRUTH).mean() > (0.9 if name == "years" else 0.97)
    assert (command(frame) == labels).all()


@pytest.mark.parametrize("seed", range(8))
def test_numbers_read_back_in_any_unit_and_mark(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.uniform(-5000, 5000, 30).round(2)
    form = ["{} kg", "{}°C", "CHF {}", "{} €", "{} km/h", "{} m²", "R$ {}", "{}%"][seed]
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))
    cells = [form.format(f"{number:,.2f}".translate(marks)) for number in numbers]
    assert values(cells) == pytest.approx(numbers)


@pytest.mark.parametrize("units", [("kg", "g"), ("€", "$"), ("°C", "°F")])
def test_mixed_units_are_not_read_as_one(units):
    with pytest.raises(ValueError, match="mixes the units"):
        values([f"{size} {units[i % 2]}" for i, size in enumerate(SIZE)])


def test_a_cell_in_another_unit_is_empty():
    encoder = Encoder().fit(pa.table({"a": but(spelled("{:.1f} kg"), "50 g")}))
    assert encoder.columns["a"].n_empty == 1
    new = encoder.transform(pa.table({"a": ["5 kg", "5", "5 lb"]}))
    assert new.blank.tolist() == [False, False, True]


@pytest.mark.parametrize("cells", [["1st", "2nd", "3rd"], ["Room 1", "Room 2"], ["1a", "1b", "2"]])
def test_names_with_digits_stay_categories(cells):
    assert Encoder().fit(pa.table({"a": cells * 9})).columns["a"].kind == "categories"


@pytest.mark.parametrize(
    ("low", "high", "mark"),
    [("950", "1,200", "."), ("700 €", "2.400 €", ","), ("900", "1.200", ",")],
)
def test_two_readings_of_a_number_are_an_error(low, high, mark):
    with pytest.raises(ValueError, match="--decimal"):
        values([low, high])
    assert values([low, high], decimal=mark)[1] in (1200, 2400)


def test_the_decimal_mark_of_another_column_settles_nothing(command, capsys):
    frame = pd.DataFrame({"a": ["950", "1,200"] * (N // 2), "sizes": "8,10", "y": KNOWN})
    assert command(frame, "--exclude", "sizes") is None
    assert "--decimal" in capsys.readouterr().err


def test_prices_between_semicolons_are_never_read_as_a_few_euros(command, capsys):
    prices = ["700 €", "2.400 €"] * 99 + ["1.000 €", "2.000 €"]
    frame = pd.DataFrame({"price": prices, "y": KNOWN})
    assert command(frame, sep=";") is None
    assert "--decimal" in capsys.readouterr().err
    assert (command(frame, "--decimal", ",", sep=";") == TRUTH).all()


def test_three_decimals_are_no_thousands():
    assert values(["1.234", "15.500", "0"]) == pytest.approx([1.234, 15.5, 0])


def test_ambiguous_dates_need_an_option(command, capsys):
    days = [f"{int(size // 9):02}/{int(size // 7):02}/2024" for size in SIZE]
    frame = pd.DataFrame({"a": days, "y": KNOWN})
    assert command(frame) is None
    assert "--day-first" in capsys.readouterr().err
    assert (command(frame, "--month-first") == TRUTH).all()
    assert np.ptp(values(["01/02/2024", "01/03/2024"], day_first=True)) == 29
    assert np.ptp(values(["01/02/2024", "01/03/2024"], day_first=False)) == 1


@pytest.mark.parametrize("seed", range(2))
def test_a_line_of_totals_changes_no_answer(seed, command):
    rng = np.random.default_rng(seed)
    cost, n = rng.uniform(1, 99, 40).round(2), rng.integers(1, 9, 40)
    frame = pd.DataFrame(
        {"shop": rng.choice(list("pqr"), 40), "cost": cost, "n": n, "y": KNOWN[:40]}
    )
    longer = pd.concat([frame, pd.DataFrame({"shop": ["Total"], "cost": cost.sum(), "n": n.sum()})])
    result = sf.label(longer.reset_index(drop=True), "y")
    assert result.proba[:-1] == pytest.approx(sf.label(frame, "y").proba)
    assert not result.reached[-1]
    assert (command(longer)[:-1] == command(frame)).all()


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
@pytest.mark.parametrize("is_total", [True, False])
def test_a_line_of_totals_gets_no_prediction(name, is_total, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("suffuse.cli.streaming._ROWS_PER_BATCH", 50)
    frame = pd.DataFrame({"shop": "p", "cost": SIZE})
    model = sf.label(frame, KNOWN).model
    model.save("model")
    frame.loc[N] = ["Total", SIZE.sum() if is_total else 75]
    assert model.predict(frame).reached.tolist() == [True] * N + [not is_total]
    assert model.predict(frame[N:]).reached.tolist() == [not is_total]

    frame.to_csv("new.csv", index=False)
    frame.to_parquet("new.parquet", index=False)
    assert main(["predict", "model", name, "-q", "-o", "out.csv"]) == 0
    found = pd.read_csv("out.csv", keep_default_na=False)
    assert found["predicted"].tolist() == [*TRUTH, "" if is_total else "high"]
    assert found["shop"].tolist() == frame["shop"].tolist()


def test_a_firm_named_total_is_a_row():
    table = pa.table({"firm": ["BP", "Eni", "BP", "Total"], "price": [1.5, 2.5, 3.5, 2.0]})
    assert not Encoder().fit_transform(table).blank.any()


def test_different_units_give_one_answer(command):
    frame, truth = load_wine(return_X_y=True, as_frame=True)
    frame["y"] = truth.map("class {}".format).where(truth.groupby(truth).cumcount() < 5)
    assert (command(frame) == sf.label(frame, "y").labels).all()


def test_numbers_beside_categories_are_standardised():
    table = pa.table({"bill": SIZE * 0.8, "party": np.arange(N) % 6, "day": TRUTH})
    assert Encoder().fit(table).standardised


@pytest.mark.parametrize("name", ["predicted", "Predicted", "predicted_2"])
def test_an_earlier_answer_is_no_feature(name):
    assert Encoder().fit(pa.table({"a": SIZE, name: TRUTH})).columns[name].n_features == 0


@pytest.mark.parametrize("name", ["NO", "index", "humid", "uric_acid"])
def test_measurements_are_not_dropped_for_their_name(name):
    assert Encoder().fit(pa.table({name: SIZE.round()})).columns[name].kind == "numbers"


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D", "h"])
def test_periods_from_parquet_are_dates(frequency, tmp_path):
    periods = pd.period_range("2020-01-01", periods=5, freq=frequency)
    pd.DataFrame({"a": periods}).to_parquet(tmp_path / "t.parquet")
    encoder = Encoder().fit(pa.table({"a": periods.to_timestamp()}))
    found = encoder.transform(pq.read_table(tmp_path / "t.parquet")).values[:, 0]
    starts = periods.to_timestamp()
    assert found == pytest.approx(list((starts - starts[2]) / pd.Timedelta(days=1)))


@pytest.mark.parametrize("seed", range(3))
def test_an_outlier_anywhere_in_a_large_array_is_compressed(seed):
    rng = np.random.default_rng(seed)
    array = rng.random((4000, 700), np.float32)
    assert np.shares_memory(Encoder().fit_transform(array).values, array)
    array[rng.integers(4000), rng.integers(700)] = (-1) ** seed * 1e9
    assert np.abs(Encoder().fit_transform(array).values).max() < 50


@pytest.mark.parametrize(("zero", "point"), [(0xFF10, 0xFF0E), (0x660, 0x66B), (0x966, ord("."))])
@pytest.mark.parametrize("cells", [spelled("{:.1f}"), dated("%Y/%m/%d")], ids=["numbers", "dates"])
def test_the_digits_of_other_scripts_are_digits(cells, zero, point):
    table = {ord("0") + digit: zero + digit for digit in range(10)} | {ord("."): point}
    plain, other = (pa.table({"x": c}) for c in (cells, [c.translate(table) for c in cells]))
    expected = sf.label(plain, KNOWN)
    np.testing.assert_array_equal(sf.label(other, KNOWN).proba, expected.proba)
    assert expected.model.predict(other).labels.tolist() == TRUTH.tolist()


def test_half_of_an_emoji_does_not_stop_a_text_from_being_read():
    texts = [f"the price is {word} today {i} \ud83d" for i, word in enumerate(TRUTH)]
    for data in (texts, pd.DataFrame({"text": texts}, dtype=object)):
        assert sf.label(data, KNOWN).labels.tolist() == TRUTH.tolist()
