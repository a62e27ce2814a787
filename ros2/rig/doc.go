// Package rig tests the bridge on real DDS. Only scripts/test-ros2 can run it.
package rig
