"""Small components and reactive helpers that the views share."""

from collections.abc import Callable

from htmltools import Tag, TagChild, tags
from shiny import module, reactive


def build_button(
    label: TagChild,
    action: str,
    value: str = "",
    *,
    style: str,
    disabled: bool = False,
    confirmation: str | None = None,
) -> Tag:
    """Build a button that sets the input `action` to `value` on every click (see app.js)."""
    return tags.button(
        label,
        type="button",
        class_=f"btn btn-{style}",
        data_action=module.resolve_id(action),
        data_value=value,
        data_confirmation=confirmation,
        disabled=disabled,
    )


def build_alert(*children: TagChild, severity: str = "failure") -> Tag:
    return tags.div(*children, class_=f"message {severity}", role="alert" if severity == "failure" else None)


def deduplicate_changes[Value](compute: Callable[[], Value]) -> Callable[[], Value]:
    """Return a getter that invalidates only if the value differs, so that controls keep their focus."""
    # Every `reactive.Value` has a name, as Shiny would otherwise infer one by the slow `inspect.stack`.
    latest: reactive.Value[Value] = reactive.Value(name="latest")

    @reactive.effect(priority=1)
    def update_value() -> None:
        value = compute()
        with reactive.isolate():
            if not latest.is_set() or latest() != value:
                latest.set(value)

    return latest.get
