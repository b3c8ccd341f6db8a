"""Checks of result files with h5py: against qnorm's tables, and against those of boost_corr."""
import io
import subprocess
import sys

import h5py
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def table(name):
    text = subprocess.check_output(["qnorm", "--qmap", "q.h5", "--table", name, "sums.kv"])
    return np.genfromtxt(io.BytesIO(text), names=True)


def data_sets(file):
    names = []
    file.visit(names.append)
    return [name for name in names if isinstance(file[name], h5py.Dataset)]


def same(found, wanted):
    assert np.shape(found) == np.shape(wanted), (found, np.shape(wanted))
    assert_allclose(found, wanted, rtol=2e-7)


def tables():
    """The run has 300 frames after a stride of 2, four bins, and matrices of bins 2 and 4."""
    aps, nexus = h5py.File("run_results.hdf"), h5py.File("run.nxs")
    g2 = table("g2")
    for column, ours, theirs in ("g2", "g2", "g2"), ("g2_err", "g2_err", "g2_derr"):
        same(aps["xpcs/multitau/normalized_" + ours], g2[column].reshape(4, -1).T)
        assert_array_equal(nexus["entry/data/" + theirs], g2[column].reshape(4, -1).T)
    first = g2[g2["qbin"] == 1]
    same(aps["xpcs/multitau/delay_list"][:] * aps["xpcs/multitau/config/stride_frame"][()]
         * aps["entry/instrument/detector_1/frame_time"][()], first["tau"])
    same(nexus["entry/data/delay_difference"][:]
         * nexus["entry/instrument/detector/frame_time"][()], first["tau"])
    same(nexus["entry/instrument/masks/dynamic_q_list"], np.unique(g2["q"]))

    for name, place in [("iq", "temporal_mean/scattering_1d"),
                        ("iq-segments", "temporal_mean/scattering_1d_segments")]:
        same(aps["xpcs/" + place][:].ravel(), table(name)["intensity"])
        same(nexus["entry/side_products/" + place.split("/")[1]], aps["xpcs/" + place])
    trace = table("intensity")
    same(aps["xpcs/spatial_mean/intensity_vs_time"], [trace["frame"], trace["intensity"]])
    mean = table("mean")["mean"].reshape(40, 48)
    same(aps["xpcs/temporal_mean/scattering_2d"], [np.nan_to_num(mean)])
    same(nexus["entry/data/frame_average"], mean)
    partial, lags = aps["xpcs/multitau/normalized_g2_partial"][:], [*first["lag"]]
    segments = table("g2-segments")
    same([partial[int(row["segment"] - segments["segment"][0]), lags.index(row["lag"]),
                  int(row["qbin"]) - 1] for row in segments], segments["g2"])
    assert np.isnan(partial[:, -1]).all()

    cells = table("two-time")
    assert [*aps["xpcs/twotime/processed_bins"]] == [2, 4]
    for index, qbin in enumerate([2, 4]):
        matrix = np.zeros((300, 300))
        matrix[np.triu_indices(300)] = cells["c2"][cells["qbin"] == qbin]
        same(aps[f"xpcs/twotime/correlation_map/c2_{index + 1:05}"], matrix)
        same(nexus["entry/twotime/two_time_corr_func"][index], matrix)
        means = [np.diagonal(matrix, lag).mean() for lag in range(300)]
        same(aps["xpcs/twotime/normalized_g2"][:, index], means)
        same(nexus["entry/twotime/g2_from_two_time_corr_func"][:, index], means)
        means = [np.diagonal(matrix[180:240, 180:240], lag).mean() for lag in range(60)]
        same(aps["xpcs/twotime/normalized_g2_segments"][:, 3, index], means)
        same(nexus["entry/twotime/g2_from_two_time_corr_func_partials"][:, index, 3], means)
    for commands in aps["xpcs/sluice/commands"], nexus["process/commands"]:
        tools = [line.split()[0] for line in commands.asstr()[()].splitlines()]
        assert tools == ["xpcs-map", "xpcs-corr", "qnorm"] and b"--stride 2" in commands[()]


def nxxpcs():
    file = h5py.File("run.nxs")
    assert file["entry/definition"][()] == b"NXxpcs"
    for group, kind in {"entry": "NXentry", "entry/data": "NXdata", "entry/twotime": "NXdata",
                        "entry/instrument": "NXinstrument", "process": "NXprocess",
                        "entry/instrument/incident_beam": "NXbeam",
                        "entry/instrument/detector": "NXdetector"}.items():
        assert file[group].attrs["NX_class"] == kind
    for name in ("entry_identifier start_time scan_number instrument/incident_beam/incident_energy "
                 "instrument/detector/count_time instrument/detector/beam_center_x "
                 "instrument/masks/dynamic_roi_map instrument/masks/static_roi_map").split():
        assert name in file["entry"], name
    assert dict(file["entry/twotime/two_time_corr_func"].attrs) == {
        "storage_mode": "one_array_q_first", "baseline_reference": 1,
        "time_origin_location": "upper_left", "populated_elements": "upper_half"}


def boost(our_path, their_path):
    """Tolerances are boost_corr's own distance from double precision."""
    ours, theirs = h5py.File(our_path), h5py.File(their_path)
    for name in data_sets(theirs):
        if "/config/" in name and not name.endswith(("avg_frame", "stride_frame", "_type")):
            continue
        found, wanted = np.array(ours[name]), np.array(theirs[name])
        if name.endswith("scattering_1d_segments"):
            found, wanted = found[0].shape, wanted[0].shape
        elif name.endswith("intensity_vs_time"):  # its mean takes in masked pixels
            assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
            found, wanted = found[0], wanted[0]
        elif name.endswith("scattering_2d"):
            wanted = wanted * theirs["xpcs/qmap/mask"]
        found, wanted = np.array(found), np.array(wanted)
        assert found.shape == wanted.shape, name
        assert found.dtype == wanted.dtype or "qmap" in name, name
        if name in ("entry/start_time", "entry/instrument/detector_1/count_time"):
            continue
        if found.dtype.kind == "f":
            assert_allclose(found, wanted, atol=5e-4 if "multitau" in name else 5e-5, err_msg=name)
        else:
            assert_array_equal(found, wanted, err_msg=name)


globals()[sys.argv[1]](*sys.argv[2:])
