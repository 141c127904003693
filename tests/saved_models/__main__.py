import numpy as np

import suffuse as sf
from sample_files import messages
from saved_models import KEPT, answers, table
from suffuse.labelling.model.file import VERSION

frame = table(0, 90)
known, features = frame[:30], frame.drop(columns="kind")
results = {
    "classes": sf.label(frame.assign(kind=known["kind"]), "kind"),
    "values": sf.label_values(features, dict(known["grams"] / 1000 + known["kind"].eq("pig"))),
    "tags": sf.label_tags(features, dict(known["kind"] + ";" + known["coat"])),
    "texts": sf.label(features[["grams"]].assign(note=messages(90)[0]), dict(known["kind"])),
}
for task, result in results.items():
    result.model.save(KEPT / f"{task}-{VERSION}.suffuse")
    np.save(KEPT / f"{task}-{VERSION}.npy", answers(result.model))
