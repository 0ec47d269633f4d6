import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion.chain_detection import Bone, find_parts, order_across_cloth


def chain(names, parent, start=(0, 0, 0), step=(0, 0.1, -0.02)):
    heads = np.array(start) + np.outer(range(len(names)), step)
    return [Bone(*fields, True) for fields in zip(names, [parent, *names], heads, strict=False)]


def kinds(bones):
    return {part.chains[0][0]: (part.kind, len(part.chains)) for part in find_parts(bones)}


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("DEF-tail.001", "tail"),
        ("DEF-ear.L", "ear"),
        ("mixamorig:Ponytail1", "hair"),
        ("mixamorig:LeftEar", "ear"),
        ("J_Sec_Hair1_01", "hair"),
        ("J_Sec_L_SkirtBack0_01", "skirt"),
        ("J_Opt_C_FoxTail1_01", "tail"),
        ("PonyTail_02", "hair"),
        ("b_Tail01_012", "tail"),
        ("ANTENNA_R", "antenna"),
        ("左耳", "ear"),
        ("Cloak Mid", "cape"),
        ("ORG-tail.001", None),
        ("MCH-ear.L", None),
        ("tail_ik", None),
        ("mixamorig:LeftForeArm", None),
        ("rear_leg", None),
        ("Gear", None),
        ("detail", None),
        ("landscape", None),
        ("Chair", None),
    ],
)
def test_names(name, kind):
    assert kinds(chain(["hips", name], None)) == ({name: (kind, 1)} if kind else {})


def unnamed(prefix, count, *place):
    return chain([f"Bone.{prefix}{number}" for number in range(count)], *place)


BODY = [
    *unnamed(0, 3, None, (0, 0, 1), (0, 0, 0.2)),
    *unnamed(1, 4, "Bone.02", (0, 0, 1.5), (0, 0, 0.08)),
    *(
        bone
        for s in (-1, 1)
        for bone in unnamed(3 + s, 4, "Bone.02", (s / 5, 0, 1.4), (s / 5, 0, 0))
    ),
    *(bone for s in (-1, 1) for bone in unnamed(6 + s, 4, "Bone.00", (s / 9, 0, 1), (0, 0, -0.3))),
]


def test_an_unnamed_body_has_nothing_and_its_tail_is_found_by_shape():
    assert kinds(BODY) == {}
    assert kinds(BODY + unnamed(9, 5, "Bone.00", (0, 0.1, 1))) == {"Bone.90": ("tail", 1)}


@pytest.mark.parametrize(("turn", "kind"), [(2 * np.pi, "skirt"), (2, "cape")])
def test_unnamed_cloth_is_found_by_shape(turn, kind):
    places = [(np.cos(a), np.sin(a), 1) for a in np.arange(6) * turn / 6]
    cloth = [
        bone for n, at in enumerate(places) for bone in unnamed(n, 3, "hips", at, (0, 0, -0.2))
    ]
    assert list(kinds(chain(["hips"], None) + cloth).values()) == [(kind, 6)]


@given(st.integers(5, 12), st.sampled_from([0.3, 2, 3.5, None]), st.randoms())
def test_chains_are_put_in_order_across_the_cloth(count, arc, random):
    angles = np.linspace(0, arc or 2 * np.pi, count, endpoint=bool(arc))
    mixed = random.sample(range(count), count)
    order, is_ring = order_across_cloth(
        np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])[mixed]
    )
    assert is_ring == (arc is None)
    assert set(np.abs(np.diff(np.take(mixed, order)))) <= ({1, count - 1} if is_ring else {1})
