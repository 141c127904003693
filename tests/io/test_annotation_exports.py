"""The exports of Label Studio, doccano and Prodigy, in the forms that those tools write."""

import csv
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import suffuse as sf
from suffuse.cli import main
from suffuse.io import TextFormat, read_table

TEXTS = [
    f"{['refund my invoice', 'reset the password'][i % 2]} please, case {i}" for i in range(24)
]
TRUTH = ["billing", "login"] * 12
# For each annotator, the labels of each item.
ALONE = {"ann": {i: [TRUTH[i]] for i in range(4)}, "bo": {i: [TRUTH[i]] for i in range(4, 8)}}
TAGGED = {"ann": {0: ["billing"], 1: ["login"], 2: ["billing", "login"]}}
CROWD = {
    who: {i: [TRUTH[i + (i == n)]] for i in range(12)} for n, who in enumerate(["ann", "bo", "cy"])
}
# The tools' ids are those of other rows of the user's table.
IDS = [i + 1 for i in range(24)]


def save(name, records):
    if name.endswith(".csv"):
        with open(name, "w", newline="") as file:
            writer = csv.DictWriter(file, list({key: 0 for each in records for key in each}))
            writer.writeheader()
            writer.writerows(records)
    elif name.endswith(".json"):
        Path(name).write_text(json.dumps(records, indent=1))
    else:
        Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))
    return name


def chosen(labels, name="label"):
    return [{"from_name": name, "to_name": "text", "type": "choices", "value": {"choices": labels}}]


def studio(answers):
    tasks = []
    for i, text in enumerate(TEXTS):
        done = [
            {"completed_by": who, "was_cancelled": False, "result": chosen(own[i])}
            for who, own in answers.items()
            if i in own
        ]
        done.append({"completed_by": 9, "was_cancelled": True, "result": chosen(["skipped"])})
        guesses = [{"model_version": "1", "result": chosen(["guessed"])}]
        tasks.append(
            {"id": IDS[i], "data": {"text": text}, "annotations": done, "predictions": guesses}
        )
    return save("export.json", tasks)


def studio_flat(answers, name="min.json"):
    lines = []
    for i, text in enumerate(TEXTS):
        done = [(who, own[i]) for who, own in answers.items() if i in own]
        for who, labels in done or [(None, None)]:
            line = {
                "text": text,
                "id": IDS[i],
                "annotator": who,
                "annotation_id": who and len(lines),
            }
            if labels:
                several = {"choices": labels}
                several = json.dumps(several) if name.endswith("csv") else several
                line["label"] = several if labels[1:] else labels[0]
            lines.append(line | {"created_at": who and "2024-02-01", "lead_time": who and 2.5})
    return save(name, lines)


def studio_csv(answers):
    return studio_flat(answers, "export.csv")


def doccano(answers, suffix="jsonl"):
    form = "#".join if suffix == "csv" else list
    with zipfile.ZipFile("export.zip", "w") as archive:
        for who, own in answers.items():
            examples = [
                {"id": IDS[i], "text": text, "label": form(own.get(i, [])), "Comments": form([])}
                for i, text in enumerate(TEXTS)
            ]
            archive.write(save(f"{who}.{suffix}", examples))
    return "export.zip"


def doccano_csv(answers):
    return doccano(answers, "csv")


def prodigy(answers, is_binary=False):
    def task(i, who, answer, labels):
        own = {"label": labels[0]} if is_binary else {"options": [], "accept": labels}
        hashes = {"_input_hash": -i, "_task_hash": i, "_session_id": who, "_annotator_id": who}
        return {"text": TEXTS[i], **hashes, **own, "answer": answer, "meta": {"score": 0.5}}

    tasks = [task(i, "ann", ["ignore", "reject"][i % 2], ["unwanted"]) for i in range(24)]
    for who, own in answers.items():
        for i, labels in own.items():
            tasks += [
                task(i, who, "accept", each)
                for each in ([[n] for n in labels] if is_binary else [labels])
            ]
    return save("export.jsonl", tasks)


def prodigy_binary(answers):
    return prodigy(answers, True)


TOOLS = [studio, studio_flat, studio_csv, doccano, doccano_csv, prodigy, prodigy_binary]


def run(capfd, command):
    code = main([*command.split(), "--json", "-o", "out.csv"])
    account = json.loads(capfd.readouterr().out)
    assert code == 0, account["error"]
    out = pd.read_csv("out.csv")
    Path("out.csv").unlink()
    return account, out


def own_table():
    """In another order, with other ids and another name for the texts."""
    pd.DataFrame({"id": IDS, "message": TEXTS[::-1]}).to_csv("t.csv", index=False)
    return "t.csv"


@pytest.mark.parametrize("tool", TOOLS)
def test_an_export_is_data_or_labels(tool, capfd):
    name = tool(ALONE)
    account, out = run(capfd, f"label {name} -t label --save-model m")
    assert (account["n_labels"], account["classes"]) == (8, ["billing", "login"])
    assert [column for columns in account["used"].values() for column in columns] == ["text"]
    assert out.predicted.tolist() == TRUTH
    assert run(capfd, f"predict m {name}")[1].predicted.tolist() == TRUTH
    labels = sf.read_labels(name, own_table())
    assert labels.rows.tolist() == list(range(16, 24))
    assert labels.classes[labels.codes].tolist() == TRUTH[7::-1]


@pytest.mark.parametrize("tool", TOOLS)
def test_annotators_who_disagree_are_sources_of_votes(tool, capfd):
    name = tool(CROWD)
    for command, truth in (
        (f"label {name} -t label", TRUTH),
        (f"label {own_table()} --labels {name}", TRUTH[::-1]),
        (f"label t.csv --votes {name}", TRUTH[::-1]),
    ):
        account, out = run(capfd, command)
        assert (account["n_labels"], account["n_votes"]) == (0, 36)
        assert {each["source"] for each in account["sources"]} == set(CROWD)
        assert out.predicted.tolist() == truth


def test_the_other_commands_take_such_votes(capfd):
    name = studio(CROWD)
    assert run(capfd, f"label --votes {name}")[1].predicted[:12].tolist() == TRUTH[:12]
    assert set(run(capfd, f"audit {name} -t label --top 3")[1].row) == {0, 1, 2}
    assert len(run(capfd, f"suggest {name} -t label -n 2")[1]) == 2
    doccano(CROWD)
    files = " ".join(f"--labels {who}.jsonl" for who in CROWD)
    assert run(capfd, f"label {own_table()} {files}")[0]["n_votes"] == 36


@pytest.mark.parametrize("tool", TOOLS)
def test_several_choices_are_tags(tool):
    labels = sf.read_labels([], tool(TAGGED), target="label")
    assert (labels.task, labels.classes.tolist()) == ("tags", ["billing", "login"])
    assert labels.values.tolist() == [[1, 0], [0, 1], [1, 1]]


def test_disputed_tags_are_no_labels():
    with pytest.warns(sf.SuffuseWarning, match="disagree on 1 row"):
        labels = sf.read_labels([], studio(TAGGED | {"bo": {0: ["login"]}}), target="label")
    assert labels.rows.tolist() == [1, 2]


def test_the_tools_own_ids_join_nothing():
    with pytest.raises(ValueError, match="its own numbers"):
        sf.read_labels(studio(ALONE), pd.DataFrame({"id": IDS, "x": range(24)}))


def task_of(data, *results):
    return {"id": 1, "data": data, "annotations": [{"completed_by": 1, "result": [*results]}]}


def test_suggested_rows_come_back_with_their_purposes():
    tasks = [
        task_of({"row": row, "purpose": purpose}, *chosen([label]))
        for row, purpose, label in ((5, "check", "a"), (2, "learn", "b"))
    ]
    labels = sf.read_labels(save("e.json", tasks), [[0.0]] * 9)
    assert (labels.rows.tolist(), labels.purposes.tolist()) == ([2, 5], ["learn", "check"])


def test_images_are_found_by_their_addresses():
    Path("scans").mkdir()
    for name in ("a b.png", "c.png", "d.png"):
        Image.new("L", (4, 4)).save(Path("scans", name))
    addresses = {"x": "/data/upload/3/0a1b2c3d-d.png", "y": "/data/local-files/?d=up/a%20b.png"}
    tasks = [task_of({"image": url}, *chosen([label])) for label, url in addresses.items()]
    labels = sf.read_labels(save("e.json", tasks), "scans")
    assert (labels.rows.tolist(), labels.codes.tolist()) == ([0, 2], [1, 0])


def test_each_control_is_a_column_and_regions_are_counted():
    span = {"from_name": "ner", "value": {"start": 0, "end": 2, "labels": ["PER"]}}
    stars = {"from_name": "stars", "value": {"rating": 4}}
    save("e.json", [task_of({"text": "Bo"}, *chosen(["a"], "topic"), stars, span)])
    table = read_table("e.json", TextFormat())
    assert table.data.to_pylist() == [{"id": 1, "text": "Bo", "topic": "a", "stars": 4}]
    assert table.notes == ["1 marked region or free text"]
