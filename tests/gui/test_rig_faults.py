from stokeslab.app.gui.stations import RigStation


def test_a_capped_lens_is_named_in_the_live_view_until_the_cap_is_off(operator, monkeypatch):
    monkeypatch.setattr(RigStation, "live_interval_s", 0.25)
    window = operator.start()
    window.commands["rig"].trigger()
    operator.click(window.rig.connection.simulate_button)
    stage = window.rig.live
    operator.wait(lambda: stage.maps.preview)
    assert not stage.fault.isVisible()
    world = window.rig_flow.station.bench.simulator
    world.capped.add("right")
    operator.wait(stage.fault.isVisible)
    assert "right camera sees no light" in stage.fault.text()
    world.capped.clear()
    operator.wait(stage.fault.isHidden)
