"""The results of `calibrate` and `calibration-board`, as text for a person."""

from imitate.cli.layout import report, table
from imitate.commands.calibrate import Calibration, PrintableBoard

LEAST_COVERAGE = 0.4
MOST_POSE_MILLIMETRES, MOST_POSE_DEGREES = 5, 1
MOST_DISTORTION = 0.01
"""Of the picture's shorter side: about a pixel, at the size that a policy sees."""


@report.register
def _calibration(result: Calibration) -> str:
    found = result.parameters
    (width, height), (across, down) = found["resolution"], result.field_of_view
    place = ", ".join(f"{1000 * metres:.1f}" for metres in found["position"])
    mount = "on the hand" if found["mount"] == "hand" else "fixed in the world"
    strays = f" ({result.strays} more left out, which disagree)" if result.strays else ""
    centre = "{:.1f}, {:.1f}".format(*found["centre"])
    gap = f"{result.hand_eye_millimetres:.1f} mm, {result.hand_eye_degrees:.2f}°"
    rows = [
        ("camera", f"{result.camera}, {mount} at ({place}) mm"),
        ("lens", f"{across:.1f}° by {down:.1f}°, centred on ({centre}) of {width}×{height}"),
        ("views", f"{result.views}{strays}, over {result.coverage:.0%} of the picture"),
        ("reprojection", f"{result.reprojection_error:.2f} pixels"),
        ("hand-eye error", f"{gap}, {result.hand_eye_pixels:.2f} pixels"),
        ("distortion", f"up to {result.distortion:.1f} pixels, which the simulator does not draw"),
    ]
    if result.coverage < LEAST_COVERAGE:
        rows.append(("warning", "the lens is unmeasured near the edges; show the board there too"))
    if result.distortion > MOST_DISTORTION * min(width, height):
        rows.append(("warning", "a policy may notice that; use the camera's rectified pictures"))
    millimetres, degrees = result.pose_gap or (0, 0)
    if millimetres > MOST_POSE_MILLIMETRES or degrees > MOST_POSE_DEGREES:
        fault = f"the robot's hand is {millimetres:.0f} mm and {degrees:.1f}° from the task's"
        cure = "give the task's [parameters.arm] the robot's base, offset and turn"
        rows += [("warning", f"at the same joint positions, {fault};"), ("", cure)]
    return table([*rows, ("saved", result.task)])


@report.register
def _board(result: PrintableBoard) -> str:
    return (
        f"saved {result.picture}, {result.width:.0f} by {result.height:.0f} mm. Print it at 100%, "
        f"check that a square measures {result.square:g} mm, and glue it to something flat."
    )
