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


def test_the_camera_that_stopped_is_named_and_its_picture_marked(operator, monkeypatch):
    monkeypatch.setattr(RigStation, "live_interval_s", 0.25)
    window = operator.start()
    window.commands["rig"].trigger()
    operator.click(window.rig.connection.simulate_button)
    screen, devices = window.rig.live, window.rig_devices
    views = [pane.view for pane in (*screen.views.panes, *screen.maps.panes)]
    operator.wait(lambda: screen.maps.preview and screen.views.shown_set)
    assert not any(view.frozen for view in views)
    devices.simulator.unplugged.add("right")
    operator.wait(lambda: "right camera" in window.rig.step.detail)
    assert [view.frozen[1] for view in views] == [False, False, True] + [False] * 4
    devices.reconnect()
    operator.wait(lambda: not any(view.frozen for view in views))
