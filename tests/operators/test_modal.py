import bpy
import pytest

pytestmark = pytest.mark.every_version


@pytest.mark.parametrize("name", ["catch_up", "wait"])
def test_an_operator_that_needs_a_window_tells_a_script_so(scene, name):
    with pytest.raises(RuntimeError, match="works from its button, in a window"):
        getattr(bpy.ops.swaykit, name)()
