"""Runs the bridge, and restarts it: ros2 launch ./tines.launch.py config:=ros2.json"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess
from launch.substitutions import LaunchConfiguration


def generate_launch_description():
    return LaunchDescription([
        DeclareLaunchArgument("config", default_value="/etc/tines/ros2.json"),
        ExecuteProcess(
            cmd=["tines-ros2", "--config", LaunchConfiguration("config")],
            output="screen",
            respawn=True,
            respawn_delay=1.0,
        ),
    ])
