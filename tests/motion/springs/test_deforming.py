"""The solver collides springs with meshes whose points move."""

import numpy as np
import pytest
from bodies import capsule, deforming, joined, moved_along, square, with_samples
from chains import DOWN, FREE, Chain, at, ball, dash, from_to, shake, sheet
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion.arrays import join, norm, pick
from swaykit.addon.motion.collider_shapes import Plane, ShellKind
from swaykit.addon.motion.shells import deforming_mesh
from swaykit.addon.motion.springs.mesh_samples import MeshSample
from swaykit.addon.motion.springs.simulation import Simulation

RADIUS = 0.03
LIMP = FREE | {"collisionRadius": RADIUS, "damping": 4}


def chain(*colliders, **settings):
    return with_samples(Chain(colliders=colliders, **(LIMP | settings)))


def inflating(center, factor, seconds=1):
    grow = dash(factor - 1, seconds, 0.2)
    return lambda points, t: center + (points - center) * (1 + grow(np.array([t]))[0, 0])


def test_a_ball_that_inflates_carries_a_tip_at_both_their_radii():
    center = np.array([0, 0.75, -0.9])
    balloon = deforming(capsule(0.3, center=center, sides=96), inflating(center, 1.6))
    tips = chain(balloon, friction=0, limitZDegrees=(0, 0)).tips(2.5, fps=24)[:, 0]
    radii = 0.3 * (1 + dash(0.6, 1, 0.2)(np.arange(len(tips)) / 60)[:, 0])
    assert norm(tips - center) == pytest.approx(radii + RADIUS, abs=1e-3)
    assert shake(tips) < 1e-5


@pytest.mark.parametrize("cells", [1, 40])
@pytest.mark.parametrize("radius", [0, RADIUS])
def test_rising_ground_lifts_a_tail_that_is_then_still(cells, radius):
    ground = deforming(square(cells=cells, height=-0.4), moved_along(dash(0.2, axis=(0, 0, 1))))
    tips = chain(ground, bones=8, collisionRadius=radius).tips(2.5)
    assert tips[0, -3:, 2] == pytest.approx(radius - 0.4, abs=1e-3)
    assert tips[-1, -3:, 2] == pytest.approx(radius - 0.2, abs=1e-3)
    assert shake(tips) < 1e-4


@pytest.mark.parametrize("friction", [0, 0.9])
def test_skin_that_slides_rubs_a_tip_as_a_moving_plane_does(friction):
    slide = dash(0.2, 1.5)
    plane = {"shape": Plane(), "size": (1, 1, 1, 0)}
    rigid = Chain(
        colliders=[plane | {"path": lambda t: slide(t) - (0, 0, 0.5)}], **LIMP, friction=friction
    )
    tips = chain(
        deforming(square(cells=9, height=-0.5), moved_along(slide)), friction=friction
    ).tips(2)
    assert norm(tips - rigid.tips(2)).max() < 1e-3
    assert tips[-1, 0, 0] == pytest.approx(0.2 if friction else 0, abs=0.01)


def test_a_limb_pushes_cloth_as_a_capsule_does():
    path = from_to((0.03, -0.3, -0.45), (0.03, 0.2, -0.45), 0.6)
    limb = deforming(capsule(0.1, 0.2, sides=48), moved_along(path))
    cloth = {"columns": 4, "rows": 4, "step": 0.15, "fabric": "cotton"}
    tips = with_samples(sheet(colliders=[limb], **cloth)).tips(1.5)
    assert tips[-1, :, 1].max() > 0.25
    assert (
        norm(tips - sheet(colliders=[ball(0.1, path, length=0.2)], **cloth).tips(1.5)).max() < 0.02
    )


@pytest.mark.parametrize("speed", [3, 20])
def test_a_small_fast_ball_does_not_pass_through_the_middle_of_a_panel(speed):
    def path(t):
        return np.column_stack([0 * t, np.minimum(speed * t - 1, 0.1), 0 * t - 0.3])

    pellet = deforming(capsule(0.02, sides=8), moved_along(path))
    tips = with_samples(sheet(2, 1, 0.5, colliders=[pellet], fabric="cotton")).tips(0.5)
    assert tips[round(60 * 1.1 / speed) + 1, :, 1].min() > 0.1


def test_a_fast_ball_that_only_just_misses_moves_nothing():
    path = from_to((0.15, -2, -0.5), (0.15, 2, -0.5), 0.5)
    tips = chain(deforming(capsule(0.1), moved_along(path)), bones=4, direction=DOWN).tips(0.6)
    assert norm(tips - tips[0]).max() < 1e-6


@pytest.mark.parametrize("is_open", [False, True])
def test_a_tip_leaves_a_shell_in_which_another_is_buried(is_open):
    """The buried ball's face is the nearest, and the tip is outside it."""
    body = capsule(0.3, 0.3, (0, -0.1, -1), 48, is_open)
    buried = capsule(0.05, center=(0, -0.1, -1))
    tips = chain(deforming(joined(body, buried)), direction=DOWN, bones=2).tips(1.5, resets=[20])
    assert np.hypot(tips[-1, 1, 0], tips[-1, 1, 1] + 0.1) > 0.3


def test_a_card_on_a_body_has_no_inside():
    card, body = square(3, height=-0.2), capsule(0.1, center=(0, 5, 0))
    card[0][:, 0] += 1.6
    tips = chain(deforming(joined(card, body)), direction=DOWN, bones=3, path=at(0, 0, 0)).tips(1)
    assert np.abs(tips[..., :2]).max() < 1e-3


def test_shells_are_told_apart_across_their_seams():
    inside_out = capsule(1, center=(9, 0, 0))
    meshes = [
        square(),
        capsule(1),
        capsule(1, 2, is_open=True),
        (inside_out[0], inside_out[1][:, ::-1]),
    ]
    points, corners = joined(*meshes)
    sheets, closed, sleeve, flipped = (len(own) for _, own in meshes)
    assert sorted(
        deforming_mesh(points.astype("f4"), corners).shells.tolist(), key=lambda row: row[1]
    ) == [
        [closed, ShellKind.CLOSED],
        [flipped, ShellKind.CLOSED],
        [sleeve, ShellKind.OPEN],
        [sheets, ShellKind.SHEET],
    ]


def test_an_open_body_with_flipped_normals_is_not_taken_for_ground():
    points, corners = capsule(1, 2, is_open=True)
    shape = deforming_mesh(points.astype("f4"), corners[:, ::-1])
    assert shape.shells.tolist() == [[len(corners), ShellKind.SHEET]]


def test_a_mesh_that_has_stopped_lets_the_springs_sleep_and_wakes_them_again():
    lift = moved_along(dash(0.1, start=8, axis=(0, 0, 1)))
    tail = chain(deforming(square(height=-0.4), lift), damping=12)
    simulation = Simulation(tail.springs, 1 / 10)
    simulation.feed(tail.track(np.arange(100) / 10))
    simulation.swings(np.array([7.5]))
    assert simulation.solver.awake_count == 0
    tip = tail.tips_of(simulation.swings(np.array([9.0])), np.array([9.0]))
    assert tip[0, 0, 2] == pytest.approx(RADIUS - 0.3, abs=1e-3)


def test_nothing_moves_before_a_mesh_suddenly_does():
    def jerk(points, time):
        return np.add(points, (0, 0, 0.1 * (time > 10.5 / 24)))

    tail = chain(deforming(square(height=-0.4), jerk))
    tips = tail.tips(0.5, fps=24, rate=24)[:, 0, 2]
    assert tips[:11] == pytest.approx(tips[0], abs=1e-5)
    assert tips[11] > tips[0] + 0.09


def wobbling(seed):
    """A ball that is squashed and thrown about beside a hanging sheet."""
    random = np.random.default_rng(seed)
    squash, way, rate = (
        random.normal(0, 0.15, (3, 3)),
        random.normal(0, 0.2, 3),
        random.uniform(3, 9),
    )

    def pose(points, time):
        wave = np.sin(rate * time)
        return points + wave * (points @ squash + way) + (0, 0.13, -0.3)

    return with_samples(
        sheet(3, 3, colliders=[deforming(capsule(0.12, sides=8), pose)], fabric="silk")
    )


@given(st.integers(0, 1000), st.sampled_from([12, 24, 29.97, 144]), st.integers(1, 9))
def test_a_result_has_the_same_bits_however_the_samples_arrive(seed, fps, size):
    cloth, times = wobbling(seed), np.arange(8) / 20
    whole, pieces = Simulation(cloth.springs, 1 / fps), Simulation(cloth.springs, 1 / fps)
    track = cloth.track(np.arange(whole.samples_for(times[-1]) + 9) / fps)
    track.colliders.jumps[[seed % len(track), seed // 7 % len(track)]] = True
    whole.feed(track)
    pieces.feed(pick(track, np.s_[:4]))
    fed, swings = 4, []
    for time in times:
        while fed < pieces.samples_for(time):
            pieces.feed(pick(track, np.s_[fed : fed + size]))
            fed += size
        swings.append(pieces.swings(np.array([time])))
    assert np.array_equal(join(swings).rotations, whole.swings(times).rotations)


def test_frame_rates_agree():
    cloth = wobbling(3)
    slow, fast = (cloth.tips(1, fps) for fps in (24, 60))
    assert norm(fast - fast[0]).max() > 0.05
    assert norm(slow - fast).max() < 0.01


@pytest.mark.parametrize("fault", ["number", "count", "mesh"])
def test_a_sample_that_does_not_fit_is_refused(fault):
    points, _ = mesh = square()
    tail, other = chain(deforming(mesh)), deforming(mesh)
    with pytest.raises(ValueError, match="the solver refused"):
        if fault == "mesh":
            tail.colliders[0]["sample"] = other["sample"]
            tail.tips(0.1)
        else:
            MeshSample(other["shape"], points[1:] if fault == "count" else points + np.nan)
