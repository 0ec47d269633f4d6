"""These helpers count the work that Swaykit does, and make it start afresh."""

from swaykit.addon.scene.preview.controller import CONTROLLER


def calls_of(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def forget():
    with CONTROLLER.suspended():
        pass
