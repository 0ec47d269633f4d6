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


HUMAN = [
    *chain(["Hips", "Spine", "Chest", "Neck", "Head"], None, (0, 0, 1), (0, 0, 0.15)),
    *(
        bone
        for x, s in ((1, "Left"), (-1, "Right"))
        for bone in chain([s + "UpLeg", s + "Leg"], "Hips", (x / 10, 0, 0.95), (0, 0, -0.45))
        + chain([s + "Arm", s + "Hand"], "Chest", (x / 5, 0, 1.4), (x / 2, 0, 0))
    ),
]


@pytest.mark.parametrize(
    ("name", "parent", "kind"),
    [
        ("J_Sec_L_Bust1", "Chest", "bust"),
        ("breast_l", "Chest", "bust"),
        ("左胸", "Chest", "bust"),
        ("BreastPlate", "Chest", None),
        ("lPectoral", "Chest", "bust"),
        ("CC_Base_L_Breast", "Chest", "bust"),
        ("pectoral_fin.L", "Chest", "fin"),
        ("Belly", "Spine", "belly"),
        ("お腹", "Spine", "belly"),
        ("Butt_L", "Hips", "butt"),
        ("ButtCheek.R", "LeftUpLeg", "butt"),
        ("左尻", "Hips", "butt"),
        ("尻尾１", "Hips", "tail"),
        ("右目尻", "Head", None),
        ("Button", "Chest", None),
        ("Butt", "LeftHand", None),
        ("Rifle_Butt", "Chest", None),
        ("Cheek_L", "Head", "cheek"),
        ("左頬", "Head", "cheek"),
        ("cheek_guard_l", "Head", None),
        ("backpack_Armature", "Chest", "backpack"),
        ("mixamorig:BackPack", "Spine", "backpack"),
        ("RUCKSACK", "Chest", "backpack"),
        ("Pouch_L", "LeftUpLeg", "backpack"),
        ("胸ポーチ", "Chest", "backpack"),
        ("ﾘｭｯｸ", "Chest", "backpack"),
        ("Bag", "LeftHand", None),
        ("EyeBag_L", "Head", None),
        ("Bag_Strap", "Chest", None),
        ("Backpack_Belt", "Chest", None),
        ("Belt_Pouch", "Hips", "backpack"),
        ("SixPack", "Spine", None),
        ("Package", "Spine", None),
        ("Back", "Spine", None),
        ("Baggy_Pants", "Hips", None),
        ("Backpack_Socket", "Chest", None),
        ("dorsal_fin_01", "Spine", "fin"),
        ("TailFin", "Hips", "fin"),
        ("tail_feather.L", "Hips", "feather"),
        ("Wing_L", "Chest", None),
        ("HeadRibbon", "Head", "ribbon"),
        ("hair_ribbon_l", "Head", "ribbon"),
        ("ﾘﾎﾞﾝ１", "Head", "ribbon"),
        ("Scarf01", "Neck", "ribbon"),
        ("Bow_L", "Hips", "ribbon"),
        ("Bow", "LeftHand", None),
        ("Elbow", "LeftArm", None),
        ("RobeSleeve_L", "LeftArm", "ribbon"),
        ("CoatTail_L", "Hips", "skirt"),
        ("coat_l_tail_01", "Hips", "skirt"),
        ("Coat_Back", "Chest", "cape"),
        ("Twin_Tail_R", "Head", "hair"),
        ("Tail_R", "Head", "hair"),
        ("右ツインテ１", "Head", "hair"),
        ("右髪ＩＫ", "Head", None),
        ("hairback01", "Head", "hair"),
        ("Bip01 Tail1", "Hips", "tail"),
        ("gown_03_01", "Hips", "skirt"),
    ],
)
def test_names_on_a_body(name, parent, kind):
    assert kinds(HUMAN + chain([name], parent)) == ({name: (kind, 1)} if kind else {})


def test_a_belly_or_a_breast_that_carries_the_body_is_no_part():
    assert kinds(chain(["Hips", "Stomach", "Breast", "Bone.7", "Head"], None)) == {}


def test_a_belly_may_carry_a_buckle_but_not_a_limb_with_no_names():
    assert kinds(HUMAN + chain(["Belly", "BeltBuckle"], "Spine")) == {"Belly": ("belly", 1)}
    assert kinds(chain(["Hips", "Belly", "Bone.1", "Bone.2", "Bone.3"], None)) == {}


def test_a_pack_may_carry_gear_but_no_body_and_must_be_worn():
    assert kinds(HUMAN + chain(["Pack", "Shovel"], "Chest")) == {"Pack": ("backpack", 1)}
    assert kinds(chain(["Hips", "Pack", "Bone.7", "Head"], None)) == {}
    assert kinds(chain(["Gun", "Battery_Pack"], None)) == {}
    assert kinds(chain(["Bone", "Backpack"], None)) == {"Backpack": ("backpack", 1)}


@pytest.mark.parametrize(
    ("holder", "sides"), [("おっぱい調整", ("左胸", "右胸")), ("Cheeks", ("Cheek.L", "Cheek.R"))]
)
def test_the_bone_that_holds_a_pair_stays_still(holder, sides):
    pair = [bone for name in sides for bone in chain([name], holder)]
    assert set(kinds(HUMAN + chain([holder], "Head") + pair)) == set(sides)


def test_the_many_cheeks_of_a_face_rig_are_left_alone():
    names = [f"{side}Cheek{place}" for side in "lr" for place in ("Upper", "Lower")]
    assert kinds(HUMAN + [bone for name in names for bone in chain([name], "Head")]) == {}


def test_a_fishs_pectoral_is_a_fin():
    assert kinds(chain(["Spine", "Pectoral_L"], None)) == {"Pectoral_L": ("fin", 1)}


def hanging(prefix, degrees, parent=lambda x: "Hips", radius=0.2, top=1):
    places = [(radius * np.sin(a), radius * np.cos(a), top) for a in np.radians(degrees)]
    return [
        bone
        for n, at in enumerate(places)
        for bone in chain([f"{prefix}_{n}.{r}" for r in range(3)], parent(at[0]), at, (0, 0, -0.2))
    ]


def sizes(bones, *skin):
    return sorted((part.kind, len(part.chains)) for part in find_parts(HUMAN + bones, *skin))


@pytest.mark.parametrize("prefix", ["Gown", "Bone"])
def test_a_gown_that_hangs_from_both_thighs_is_one_cloth(prefix):
    thigh = lambda x: "LeftUpLeg" if x > 0 else "RightUpLeg"  # noqa: E731
    assert sizes(hanging(prefix, range(15, 360, 30), thigh)) == [("skirt", 12)]


def test_separate_cloths_are_separate_parts():
    ring, chest = range(0, 360, 45), lambda x: "Chest"
    assert sizes(hanging("SkirtInner", ring) + hanging("SkirtOuter", ring)) == [("skirt", 8)] * 2
    assert sizes(hanging("Cape", [-20, 0, 20, 160, 180, 200], chest)) == [("cape", 3)] * 2
    assert sizes(hanging("CoatTail", [-30, 30])) == [("skirt", 1)] * 2
    sleeve = hanging("Robe_L", [90], lambda x: "LeftArm", 0.25)
    assert sizes(hanging("Robe", ring) + sleeve) == [("skirt", 1), ("skirt", 8)]


def test_the_skin_tells_two_flaps_from_an_open_skirt():
    tails = hanging("CoatTail", [-60, -20, 20, 60])
    flaps = {f"CoatTail_{n}.2": {f"CoatTail_{n}.2", f"CoatTail_{n ^ 1}.2"} for n in range(4)}
    assert sizes(tails) == [("skirt", 4)]
    assert sizes(tails, lambda names: flaps) == [("skirt", 2)] * 2


def test_unnamed_twin_tails_are_hair():
    twins = [
        b for s in (-1, 1) for b in unnamed(90 + s, 4, "Bone.13", (s / 9, 0, 1.8), (0, 0, -0.1))
    ]
    assert list(kinds(BODY + twins).values()) == [("hair", 1)] * 2


@pytest.mark.parametrize("prefix", ["Tail", "Bone"])
def test_a_chain_of_thousands_of_bones_is_found(prefix):
    names = [f"{prefix}{number}" for number in range(3000)]
    bones = chain([*names, "a", "b", "c"], None)
    assert max(len(part.chains[0]) for part in find_parts(bones)) >= 3000
