"""These tests group spring bones into named parts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion.part_grouping import group_bones, positions, stem


def chain(*names, parent="body"):
    return dict(zip(names, (parent, *names), strict=False))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("J_Sec_L_SkirtBack0_01", "Skirt"),
        ("mixamorig:LeftEar2", "Ear"),
        ("DEF-tail.001", "Tail"),
        ("b_Tail03_014", "Tail"),
        ("CoatTail_R_end", "Coat Tail"),
        ("HAIR_FRONT_2", "Hair"),
        ("crinière_01", "Crinière"),
        ("左髪１", "髪"),
        ("Bone.004", ""),
    ],
)
def test_a_name_loses_its_numbers_its_side_and_its_tools_prefix(name, expected):
    assert stem(name) == expected


def test_chains_that_are_named_alike_or_linked_are_one_part():
    strands = [chain(*(f"Hair{row}_0{strand}" for row in range(4))) for strand in range(5)]
    parents = {bone: parent for strand in strands for bone, parent in strand.items()}
    parents |= chain("Ear.L") | chain("Ear.R") | chain("Rope1", "Rope2", "Balloon")
    parents |= chain("Gown1", "Gown2") | chain("Train") | chain("Bone") | chain("Bone.001")
    parts = group_bones(parents, [("Train", "Gown1"), ("Ear.L", "gone")])
    sizes = {name: len(bones) for name, bones in parts}
    assert sizes == {"Hair": 20, "Ear": 2, "Rope": 3, "Gown": 3, "Bone": 1, "Bone.001": 1}


def test_a_branch_with_another_name_is_its_own_part():
    parents = chain("Belly") | chain("Tail1", "Tail2", parent="Belly")
    parents |= chain("Fin.L", parent="Belly") | chain("Fin.R", parent="Belly")
    assert [name for name, _ in group_bones(parents, [])] == ["Belly", "Tail", "Fin"]


@given(st.lists(st.tuples(st.sampled_from(["Tail", "Ear", "b"]), st.integers(0, 30)), min_size=1))
def test_every_bone_is_in_one_part_and_positions_rise_from_0_to_1(bones):
    names = [f"{word}{index}" for index, (word, _) in enumerate(bones)]
    parents = {
        name: names[above] if above < index else None
        for index, (name, (_, above)) in enumerate(zip(names, bones, strict=True))
    }
    parts = group_bones(parents, [])
    assert sorted(bone for _, members in parts for bone in members) == sorted(names)
    assert len(dict(parts)) == len(parts)
    fractions, longest = positions(parents)
    at = dict(zip(names, fractions, strict=True))
    for name, parent in parents.items():
        assert at[name] > at[parent] if parent else at[name] == 0
        assert not parent or name in parents.values() or at[name] == 1
    steps = max(len(longest) - 1, 1)
    assert [fractions[index] for index in longest] == [i / steps for i in range(len(longest))]
