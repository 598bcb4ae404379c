from stokeslab.app.gui.devices.stations import RigStation


def test_a_capped_lens_is_named_in_the_live_view_until_the_cap_is_off(operator, monkeypatch):
    monkeypatch.setattr(RigStation, "live_interval_s", 0.25)
    window = operator.start()
    window.commands["rig"].trigger()
    operator.click(window.rig.connection.simulate_button)
    screen = window.rig.live
    operator.wait(lambda: screen.maps.preview)
    assert not screen.fault.isVisible()
    world = window.rig_devices.station.bench.simulator
    world.capped.add("right")
    operator.wait(screen.fault.isVisible)
    assert "right camera sees no light" in screen.fault.text()
    world.capped.clear()
    operator.wait(screen.fault.isHidden)
