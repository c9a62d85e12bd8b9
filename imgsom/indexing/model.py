"""The model that an index remembers."""

from dataclasses import asdict

from imgsom.models import ModelSpec
from imgsom.store import contents, settings
from imgsom.store.database import Store


def stored_model(store: Store) -> ModelSpec | None:
    fields = settings.read(store, "model")
    return ModelSpec(**fields) if fields else None


def adopt_model(store: Store, model: ModelSpec) -> None:
    """Make it the index's model. Another model's vectors go, so that the two never meet."""
    with store.writing():
        previous = stored_model(store)
        if previous is not None and identity(previous) != identity(model):
            contents.clear_subjects(store)
        settings.write(store, "model", asdict(model))
        settings.write(store, "model_identity", identity(model))


def identity(model: ModelSpec) -> str:
    """All that decides a model's vectors. Where its file lies does not."""
    return f"{model.sha256} {model.recipe} {model.size} {model.mean} {model.std}"
