"""Lists all that a script can use of Swaykit, to record a release's interface.

    python3 tools/run.py python tests/samples/list_interface.py tests/samples/interface-VERSION.json

Run it on the release's commit. A listing that has been released is never made again.
"""

import argparse
import json
import os
import sys
import tomllib
from pathlib import Path

import bpy

import swaykit
from swaykit.addon import cli

ROOT = Path(__file__).absolute().parents[2]

# What docs/runtime.md documents, as expressions on the module and on a loaded map.
_RUNTIME_MEMBERS = {
    "function": """
        runtime.loadMap runtime.loadModel map.update map.dispose map.timeline.seek map.props.get
        map.clocks.get prop.getMatrix prop.getNodeMatrix prop.play prop.tweenTo animator.fadeTo
        animator.setWeight animator.clock.setSpeed
    """,
    "object": """
        map.group map.timeline map.props map.colliders map.colliders[0].matrix
        map.clocks map.seas prop.rest prop.entry prop.clips prop.animators animator.clock
        Object.getOwnPropertyDescriptor(map,"reducedMotion")
    """,
    "number": "map.timeline.seconds animator.priority animator.weight",
    "boolean": "map.timeline.paused",
    "string": "animator.clip.name map.colliders[0].prop",
}


def _describe_property(prop):
    facts = {"type": prop.type, "animatable": prop.is_animatable, "readonly": prop.is_readonly}
    if prop.type in ("POINTER", "COLLECTION"):
        return facts | {"of": prop.fixed_type.identifier}
    if getattr(prop, "is_array", False):
        facts["default"] = list(prop.default_array)
    elif prop.type != "ENUM" or prop.enum_items:  # A function fills some dropdowns.
        facts["default"] = prop.default
    if prop.type in ("INT", "FLOAT"):
        facts["range"] = [prop.hard_min, prop.hard_max]
    if prop.type == "ENUM":  # A .blend stores the number, and a script gives the name.
        facts["items"] = [[item.identifier, item.value] for item in prop.enum_items]
    return facts


def _properties():
    """The add-on's properties on Blender's types, and all those of the groups that they hold."""
    owners = [bpy.types.ID, bpy.types.PoseBone, *bpy.types.ID.__subclasses__()]
    inherited = set(bpy.types.ID.bl_rna.properties.keys())
    waiting = [
        (owner.bl_rna.identifier, prop)
        for owner in owners
        for prop in owner.bl_rna.properties
        if prop.identifier.startswith("swaykit")
        and (owner is bpy.types.ID or prop.identifier not in inherited)
    ]
    for _, prop in waiting:
        group = getattr(prop, "fixed_type", None)
        if group and group.identifier.startswith("Swaykit"):
            waiting += [(group.identifier, prop) for prop in group.properties if prop.is_runtime]
    return {f"property {owner}.{p.identifier}": _describe_property(p) for owner, p in waiting}


def _operators():
    listing = {}
    for name in dir(bpy.ops.swaykit):
        listing[f"operator {name}"] = {}
        for prop in getattr(bpy.ops.swaykit, name).get_rna_type().properties:
            if prop.is_runtime:
                listing[f"operator {name}({prop.identifier})"] = _describe_property(prop)
    return listing


def _flags():
    listing = {}
    (commands,) = (action for action in cli._parser()._actions if action.dest == "command")
    for command, parser in commands.choices.items():
        for action in parser._actions:
            for flag in action.option_strings or [action.metavar]:
                if action.help != argparse.SUPPRESS:
                    listing[f"flag {command} {flag}"] = {
                        "values": action.nargs,
                        "required": action.required,
                        "default": action.default,
                        "items": list(action.choices or ()),
                    }
    return listing


def list_interface():
    """Each name with the facts that a caller relies on. Swaykit must be registered."""
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    listing = _properties() | _operators() | _flags()
    listing |= {f"program {name}": {"calls": target} for name, target in scripts.items()}
    listing |= {f"function {name}": {} for name in dir(swaykit) if name.endswith("register")}
    return listing | {
        f"panel {name}": {}
        for name in dir(bpy.types)
        if name.startswith(("SWAYKIT_PT_", "SWAYKIT_UL_"))
    }


if __name__ == "__main__":
    swaykit.register()
    entries = list_interface() | {
        f"runtime {member}": {"type": kind}
        for kind, members in _RUNTIME_MEMBERS.items()
        for member in members.split()
    }
    lines = (f"{json.dumps(name)}: {json.dumps(entries[name])}" for name in sorted(entries))
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n")
    os._exit(0)
