"""This script writes the settings reference and the JSON schemas from the declared settings."""

import json
from pathlib import Path

from swaykit.addon.formats import files, gltf_options, setup_file, setup_schema
from swaykit.addon.formats.gltf import spring_extension, spring_extension_schema
from swaykit.addon.formats.map import map_file
from swaykit.addon.formats.validation import wanted
from swaykit.addon.motion.settings import (
    ANIMATOR,
    CLIP,
    CLOCK,
    COLLIDER,
    EACH_INSTANCE,
    FADE,
    IDLE,
    IDLE_PERIODS,
    MESHES_ARE_LAND,
    PIN,
    PLACEMENT,
    PROP,
    SCENE,
    TWEEN,
    WAVE,
    Setting,
    by_key,
)

DOCS = Path(__file__).resolve().parent.parent / "docs"

_INTRO = """# Settings

<!-- Made by tools/reference.py. Edit the declarations, not this page. -->

Keys are those of the [setup file](setup-file.md). Lengths are Blender units, and directions are in
Blender's axes. No number may pass 1e9.
"""

_TABLE_HEAD = "| Key | Default | Takes | Meaning |\n|---|---|---|---|"

# This maps the title of each section to its settings, and to the note above their table.
_SECTIONS = {
    "Springs": (
        setup_file.UNNESTED_SPRING,
        "In Python: `swaykit_<key in snake_case>` on a pose bone or object whose "
        "`swaykit_spring` is on. Numbers can be keyed or driven. A file may also name a "
        "[`preset`](setup-file.md#presets).",
    ),
    "Pins": (
        PIN,
        "A spring's `pin` holds its tip, and needs a `target`. Null is no pin. In Python: "
        "`swaykit_pin_<key>`, where the target is the object itself.",
    ),
    "Idle motion": (
        IDLE,
        "In Python: `swaykit_idle_<key in snake_case>` on an object whose `swaykit_idle` is on.",
    ),
    "Scatters and land": (
        by_key(EACH_INSTANCE, MESHES_ARE_LAND),
        "`eachInstance` is beside an object's `idleMotion`, and `meshesAreLand` is in its `sea`. "
        "In Python: `swaykit_<key in snake_case>` on the object.",
    ),
    "Waves": (
        WAVE,
        "In Python: the items of `swaykit_waves` on an object whose `swaykit_sea` is on.",
    ),
    "Map props": (PROP, "In Python: `swaykit_prop_<key>` on an object whose `swaykit_prop` is on."),
    "Colliders": (
        COLLIDER,
        "In Python: `swaykit_collider_<key>` on an object whose `swaykit_collider` is on.",
    ),
    "Animators": (
        ANIMATOR,
        "Beside `action`, `clock` and `fades`. In Python: `swaykit_animators`.",
    ),
    "Clocks": (CLOCK, "In Python: on an animator, or in `scene.swaykit.clocks`."),
    "Fades": (FADE, "In Python: an animator's `fades`."),
    "Tweens": (TWEEN, "Beside `to`. In Python: `swaykit_tweens`."),
    "Placing an attachment or a new collider": (PLACEMENT, "Beside `parent` and `bone`."),
    "Clips": (
        CLIP,
        "In Python: `scene.swaykit.clips[name]`. A file's `loop` may be true or false.",
    ),
    "Scene": (
        SCENE,
        "In Python: `scene.swaykit.<key in snake_case>`, where `gltf_options` is JSON text.",
    ),
}


def _default(setting: Setting) -> str:
    """Return a setting's default value with its unit, as the reference's table shows it."""
    if setting is IDLE["kind"]:
        return "must be given"
    if setting is IDLE["periodSeconds"]:
        return ", ".join(f"{period:g} s {kind}" for kind, period in IDLE_PERIODS.items())
    if setting.default is None or setting.key == gltf_options.KEY:
        return "none"
    text = f"{setting.default:g}" if setting.kind == "number" else json.dumps(setting.default)
    return f"{text} {setting.unit}".strip()


def _row(setting: Setting) -> str:
    """Return a setting's row in the reference's Markdown table."""
    only = f" ({' and '.join(setting.only_for)} only)" if setting.only_for else ""
    is_options = setting.key == gltf_options.KEY
    takes = f"an object, each value {gltf_options.WANTED}" if is_options else wanted(setting)
    cells = (f"`{setting.key}`", _default(setting), takes, setting.tooltip + only)
    return f"| {' | '.join(cells)} |"


def pages() -> dict[Path, str]:
    """Return the text of each generated file in docs/, by its path."""
    parts = [_INTRO]
    for title, (settings, note) in _SECTIONS.items():
        rows = map(_row, settings.values())
        parts.append("\n".join([f"## {title}\n", f"{note}\n", _TABLE_HEAD, *rows, ""]))
    return {DOCS / "settings.md": "\n".join(parts)} | {
        DOCS / f"{name}.schema.json": files.json_text(module.schema(), 1).decode()
        for name, module in (
            ("setup", setup_schema),
            ("map", map_file),
            (spring_extension.EXTENSION, spring_extension_schema),
        )
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_bytes(text.encode())
