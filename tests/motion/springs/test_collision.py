import numpy as np
import pytest
from chains import DOWN, FREE, UP, Chain, at, ball, box, cloth, dash, floor, from_to, shake, sheet

from swaykit.addon.motion import rotations
from swaykit.addon.motion.arrays import dot, join, norm, pick
from swaykit.addon.motion.collider_shapes import Box, Capsule
from swaykit.addon.motion.springs.simulation import Simulation

HANGING = FREE | {"damping": 3}


def clearance(starts, ends, points):
    arms = ends - starts
    shares = np.clip(dot(points - starts, arms) / dot(arms, arms), 0, 1)
    return norm(starts + arms * shares[..., None] - points)


def stretch(chain, tips):
    rest = chain.track(np.zeros(1)).tips
    a, b = chain.springs.links.T
    return norm(tips[:, a] - tips[:, b]) / norm(rest[:, a] - rest[:, b])


def test_a_far_collider_changes_nothing():
    alone = Chain(10, path=dash(1), gravity=4).tips(2)
    far = Chain(10, path=dash(1), gravity=4, colliders=[ball(1, at(15, 0, 0)), floor(-15)]).tips(2)
    assert np.array_equal(alone, far)


@pytest.mark.parametrize(
    ("collider", "top"),
    [(floor(-0.3), -0.3), (box((4, 4, 0.1), at(0, 0, -0.35)), -0.3)],
)
@pytest.mark.parametrize("direction", [(0, 1, 0), DOWN])
def test_a_chain_rests_at_its_radius(collider, top, direction):
    if direction == DOWN and isinstance(collider["shape"], Box):
        collider = box((4, 4, 3), at(0, 0, -1.8))
    tips = Chain(8, direction, colliders=[collider], collisionRadius=0.05, **HANGING).tips(2)
    assert tips[:, -4:, 2] == pytest.approx(top + 0.05, abs=1e-3)
    assert shake(tips) < 1e-5


@pytest.mark.parametrize("bounce", [0, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("drop", [0.5, 0.53, 0.56])
def test_a_bounce_reaches_its_height(bounce, drop):
    chain = Chain(1, size=20.0, colliders=[floor(-drop)], collisionRadius=0, bounce=bounce,
                  friction=0, **FREE | {"damping": 0})  # fmt: skip
    heights = chain.tips(1.2, resets=[1])[1:, 0, 2] + drop
    landing = np.argmax(np.diff(heights[2:]) > -1e-4) + 2
    assert heights[landing:].max() == pytest.approx(bounce**2 * drop, rel=0.1, abs=0.002)
    assert heights.min() > -1e-3


def test_friction_slows_a_slide():
    def speeds(friction):
        chain = Chain(path=lambda t: np.minimum(t, 0.05)[:, None] * (1, 0, 0), friction=friction,
                      colliders=[floor(-0.1)], **FREE | {"damping": 0})  # fmt: skip
        return np.diff(chain.tips(0.3)[:, 0, 0]) * 60

    assert speeds(0)[-1] == pytest.approx(1, rel=0.1)
    slowed = speeds(0.1)
    assert slowed[15] / slowed[3] == pytest.approx(np.exp(-0.2 * 30 * 0.1 / 0.9), rel=0.08)
    assert abs(speeds(1)[5]) < 0.01


@pytest.mark.parametrize("start", np.linspace(-2, -1.85, 4))
@pytest.mark.parametrize("fps", [24, 60])
def test_a_fast_ball_pushes_the_chain(start, fps):
    def path(t):
        return np.stack([start + 10 * t, 0 * t, 0 * t - 0.55], axis=1)

    tips = Chain(10, DOWN, colliders=[ball(0.05, path)], **HANGING).tips(0.5, fps)
    assert tips[:, 5, 0].max() > 0.25


@pytest.mark.parametrize("collider", [ball(0.03, None), box((0.06, 0.2, 0.01), None)])
def test_a_small_thing_moves_the_middle_of_a_bone_and_lets_go(collider):
    there, back = from_to((-0.2, 0, -0.15), (0.03, 0, -0.15)), dash(-0.5, start=2)
    chain = Chain(
        1, DOWN, 0.3, colliders=[collider | {"path": lambda t: there(t) + back(t)}], friction=1
    )
    tips = chain.tips(4)[:, 0]
    assert tips[110, 0] > 0.12
    if isinstance(collider["shape"], Capsule):
        assert clearance(np.zeros(3), tips[110], (0.03, 0, -0.15)) == pytest.approx(0.05, abs=1e-3)
    assert tips[150:, 0].max() < 0.01
    assert tips[-1] == pytest.approx((0, 0, -0.3), abs=1e-3)


@pytest.mark.parametrize(
    "centers", [[(0.05, 0, -0.4), (-0.05, 0.01, -0.45)], [(0.05, 0, 0), (-0.05, 0, -0.1)]]
)
@pytest.mark.parametrize("spring", [{}, HANGING])
def test_a_joint_that_starts_inside_two_balls_is_calm(centers, spring):
    tips = Chain(5, DOWN, colliders=[ball(0.25, at(*center)) for center in centers], **spring).tips(
        4
    )
    assert shake(tips) < 1e-4
    assert norm(np.diff(tips, axis=1)) == pytest.approx(0.2)


@pytest.mark.parametrize("length", [0, 0.6])
def test_an_inside_shape_keeps_the_springs_in(length):
    cage = ball(0.3, at(0, 0, -0.25), inside=True, length=length)
    tips = Chain(4, DOWN, 0.45, dash(0.25, 0.1, 0.1), colliders=[cage], **FREE).tips(2) - (
        0,
        0,
        -0.25,
    )
    tips[..., 2] -= np.clip(tips[..., 2], -length / 2, length / 2)
    assert norm(tips).max() == pytest.approx(0.28, abs=0.01)


def test_a_squashed_sphere_is_an_ellipsoid():
    egg = ball(1, at(0, 0.5, -0.5)) | {"size": (0.1, 0.4, 0.2, 0)}
    tips = Chain(1, size=2.0, colliders=[egg], collisionRadius=0, **HANGING).tips(0)[0, 0]
    line = (np.linspace(0, 1, 500)[:, None] * tips - (0, 0.5, -0.5)) / (0.1, 0.4, 0.2)
    assert norm(line).min() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("fabric", ["silk", "wool", "leather"])
@pytest.mark.parametrize("radius", [0.03, 0.2])
def test_links_hold_and_stop_a_ball_that_is_pushed_into_a_sheet(fabric, radius):
    path = from_to((0, -0.4, -0.48), (0, 0.2, -0.48))
    chain = sheet(fabric=fabric, stiffness=30, colliders=[ball(radius, path)])
    tips = chain.tips(4)
    assert stretch(chain, tips).max() < 1.1
    assert tips[60, [15, 21], 1].min() > 0.15 or radius < 0.1
    assert tips[:, [15, 21], 1].max() > 0.15
    assert shake(tips) < 1e-4


def test_link_stiffness_resists_only_compression():
    def distance(share, squeeze):
        chain = cloth([(-0.1, 0, 0), (0.1, 0, 0)], 1, 1, linkStiffness=share, stiffness=100,
                      wind=0, colliders=[])  # fmt: skip
        track = chain.track(np.arange(4) / 60)
        breeze = np.tile([(squeeze, 0, 0), (-squeeze, 0, 0)], (4, 1, 1)).astype(float)
        simulation, start = Simulation(chain.springs, 1 / 60), np.zeros(1)
        simulation.feed(type(track)(**vars(track) | {"breeze": breeze}))
        return norm(np.diff(chain.tips_of(simulation.swings(start), start)[0], axis=0))[0]

    assert distance(0, 5) == pytest.approx(0.2 - 2 * 5 / 100, abs=1e-3)
    assert distance(0.5, 5) == pytest.approx(0.2 - 2 * 5 / (100 + 2 * 300), abs=1e-3)
    assert distance(1, 5) == pytest.approx(0.2, abs=1e-3)
    assert distance(0, -5) == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize("heading", [0, 0.2, np.pi / 8])
@pytest.mark.parametrize("seconds", [0.25, 1])
def test_a_raised_thigh_stays_inside_a_skirt(heading, seconds):
    around = np.array([(np.cos(a), np.sin(a), 0) for a in np.arange(8) * np.pi / 4 + heading])

    def axes(t):
        angles = -np.pi / 2 * dash(1, seconds, 0.2)(t)[:, 0]
        return rotations.to_matrices(
            rotations.from_axis_angle(np.tile((0, 1, 0), (len(t), 1)), angles)
        )

    thigh = ball(0.08, lambda t: axes(t) @ (0, 0, -0.2) + (0, 0, -0.1), length=0.4, axes=axes)
    skirt = cloth(around * 0.16, 4, 0.14, True, around * 0.35 + DOWN, fabric="cotton", stiffness=30,
                  colliders=[thigh])  # fmt: skip
    tips = skirt.tips(3, fps=24)
    # Seen from the hip, the cloth is still between the thigh and the sky, all along the thigh.
    grid = np.concatenate([around[:, None] * 0.16, tips[-1].reshape(8, 4, 3)], axis=1)
    corners = grid[:, :-1], np.roll(grid, 1, 0)[:, :-1], np.roll(grid, 1, 0)[:, 1:], grid[:, 1:]
    shares = np.linspace(0, 1, 12)[:, None, None, None]
    top, bottom = (corners[a] + (corners[b] - corners[a]) * shares for a, b in ((0, 1), (3, 2)))
    fabric = (top + (bottom - top) * shares[:, None]).reshape(-1, 3)
    for x in (0.2, 0.3, 0.4):
        assert fabric[norm(fabric[:, :2] - (x, 0)) < 0.02, 2].max() > -0.1 + 0.07
    assert stretch(skirt, tips).max() < 1.1
    assert shake(tips) < 2e-4


def test_a_collider_on_a_spring_acts_where_that_spring_is():
    def pushed(gravity):
        club = ball(0.15, at(0, 1, 0), carrier=0, springs=[1])
        chain = Chain(
            2,
            [(0, 1, 0), DOWN],
            [1, 1],
            parents=[-1, -1],
            roots=[(0, 0, 0), (0.1, 0, -0.2)],
            stiffness=[0, 140],
            gravity=[gravity, 0],
            maxAngleDegrees=180,
            colliders=[club],
        )
        return chain.tips(1)[-1, 1, 0] - 0.1

    assert pushed(0) == 0
    assert pushed(9.8) > 0.05


@pytest.mark.parametrize("spacing", [0, 0.2])
def test_bumping_balloons_keep_apart(spacing):
    chain = Chain(3, UP, [1] * 3, dash(1, start=0.2), [-1] * 3, stiffness=0, buoyancy=9, damping=3,
                  bump=True, collisionRadius=0.1, spacing=spacing)  # fmt: skip
    tips = chain.tips(8)
    apart = norm(tips - np.roll(tips, 1, axis=1))
    assert apart.min() > 0.195
    # At rest two neighbors ease each out as hard as its lift pulls it back.
    assert apart[-1] == pytest.approx(max(0.2, 0.4 * 60 / 69 * bool(spacing)), abs=0.01)


def test_bumping_weights_bounce_off_each_other():
    chain = Chain(
        2,
        [(-0.5, 0, -1), DOWN],
        [1, 1],
        parents=[-1, -1],
        roots=[(0, 0, 0), (0.1, 0, 0)],
        bump=True,
        collisionRadius=0.05,
        bounce=1,
        **FREE | {"damping": 0},
    )
    tips = chain.tips(1.1, resets=[1])
    assert tips[-5, 1, 0] - 0.1 == pytest.approx(0.447, abs=0.04)
    assert abs(tips[-5, 0, 0]) < 0.04


def cape(**more):
    path = dash(0.6, start=0.25, axis=(0.5, -1, 0))
    back = ball(0.15, lambda t: path(t) + np.array([0, -0.16, -0.35]))
    return sheet(4, 5, 0.2, path=path, stiffness=40, wind=1, colliders=[back, floor(-1.03)], **more)


def test_frame_rates_agree_with_everything_on():
    chain = cape(fabric="wool")
    assert norm(chain.tips(3, 24) - chain.tips(3, 60)).max() < 0.01


def test_pieces_give_the_same_cloth_to_the_last_bit():
    chain, times = cape(fabric="silk", twist=0.1, bump=True), np.arange(40) / 24
    track, simulation, fed, parts = (
        chain.track(np.arange(60) / 24),
        Simulation(chain.springs, 1 / 24),
        0,
        [],
    )
    for piece in np.split(times, [1, 7, 8, 25]):
        needed = simulation.samples_for(piece[-1])
        simulation.feed(pick(track, slice(fed, needed)))
        parts.append(simulation.swings(piece))
        fed = needed
    assert np.array_equal(join(parts).rotations, chain.swings(times, 24).rotations)
