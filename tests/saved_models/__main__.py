import numpy as np

import suffuse as sf
from saved_models import KEPT, new_rows, table
from suffuse.labelling._model_file import VERSION

frame = table(0, 90)
model = sf.label(frame.assign(kind=frame["kind"][:30]), "kind").model
model.save(KEPT / f"classes-{VERSION}.suffuse")
np.save(KEPT / f"classes-{VERSION}.npy", model.predict(new_rows()).proba)
