"""From the rig's three views to maps in the middle one."""
