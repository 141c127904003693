import suffuse as sf
from contracts.registry import Entry, few_labels, few_values


def classifier(name):
    def call(X, **options):
        model = getattr(sf, name)(**options).fit(X, few_labels(X))
        return model.transduction_, model.predict_proba(X)

    return Entry(name, "features", call)


def regress(X, **options):
    return sf.GraphRegressor(**options).fit(X, few_values(X)).predict(X)[:100]


ENTRIES = [
    classifier("LabelPropagation"),
    classifier("LabelSpreading"),
    classifier("GraphClassifier"),
    Entry("GraphRegressor", "features", regress),
]
