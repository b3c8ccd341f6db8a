#!/usr/bin/env bats
# xpcs-live follows runs that another process is still writing.

load common
load xpcs_tools
load xpcs_frames

# follows NAME: the writer on standard input gives the run's frames but 23, ten at a time, and
# each time waits for the table.  So the test ends only if xpcs-live reads while it writes.
follows() {
	py <<-'END'
		files.write_strips("q.h5")
		files.write_imm("whole.imm", np.delete(files.speckle(40), 23, 0), np.delete(np.arange(40), 23))
	END
	xpcs-live --qmap q.h5 --every 9 --wait 0 whole.imm >wanted
	{
		cat <<-'END'
			import csv, os, time
			frames = files.speckle(40)
			def shown():
			    return [row["frames"] for row in csv.DictReader(open("got"), delimiter="\t")]
			def shares():
			    open("ready", "w").close()
			    for first in range(0, 40, 10):
			        yield first, [t for t in range(first, first + 10) if t != 23]
			        deadline = time.time() + 20
			        while first < 20 and str(9 * (first // 10 + 1)) not in shown():
			            assert time.time() < deadline
			            time.sleep(0.02)
		END
		cat
	} >writer
	: >got
	py <writer &
	await test -e ready
	xpcs-live --qmap q.h5 --every 9 --period 1ms --wait "${2:-20}" "$1" >>got
	wait $!
	cmp got wanted
}

@test "a SWMR file with a lost frame, in chunks that fill up" {
	follows run.h5 <<-'END'
		with h5py.File("run.h5", "w", libver="latest") as file:
		    stack = file.create_dataset(files.STACK, (0, 24, 31), "u2", chunks=(4, 24, 31), maxshape=(None, 24, 31))
		    numbers = file.create_dataset("/entry/instrument/NDAttributes/NDArrayUniqueId", (0,), "i4", maxshape=(None,))
		    file.swmr_mode = True
		    for first, share in shares():
		        for data, values in (stack, frames[share]), (numbers, share):
		            data.resize(len(data) + len(share), 0)
		            data[-len(share):] = values
		            data.flush()
	END
}

@test "a SWMR file that is not there at first, and whose tiles come one after the other" {
	follows run.h5 <<-'END'
		open("ready", "w").close()
		time.sleep(0.2)
		with h5py.File("run.h5", "w", libver="latest") as file:
		    stack = file.create_dataset(files.STACK, (39, 24, 31), "u2", chunks=(1, 8, 31))
		    file["/entry/instrument/NDAttributes/NDArrayUniqueId"] = np.delete(np.arange(40), 23)
		    file.swmr_mode = True
		    for first, share in shares():
		        at = first - (first > 23)
		        for rows in slice(0, 8), slice(8, 24):
		            stack[at:at + len(share), rows] = frames[share, rows]
		            stack.flush()
		            time.sleep(0.06)
	END
}

@test "an Eiger master whose data files appear one by one, and in pieces" {
	follows run_master.h5 <<-'END'
		os.mkdir("made")
		files.write_eiger("made/run", frames, 1)
		os.rename("made/run_master.h5", "run_master.h5")
		with h5py.File("made/run_data_000024.h5", "w") as file:
		    file.create_dataset(files.STACK, (0, 24, 31), "u2").attrs["image_nr_low"] = 24
		for first, share in shares():
		    for name in (f"run_data_{t + 1:06}.h5" for t in range(first, first + 10)):
		        data = open("made/" + name, "rb").read()
		        with open(name, "wb", 0) as file:
		            file.write(data[:1500])
		            time.sleep(0.005)
		            file.write(data[1500:])
	END
}

@test "a master whose data files are written in place, and flushed when half full" {
	follows run_master.h5 <<-'END'
		with h5py.File("run_master.h5", "w") as master:
		    master[files.DETECTOR + "detectorSpecific/nimages"] = 40
		    for number, start in enumerate([0, 10, 20, 24, 30], 1):
		        master[f"{files.STACK}_{number:06}"] = h5py.ExternalLink(f"{start}.h5", files.STACK)
		for first, share in shares():
		    for part in np.split(share, [3] if first == 20 else []):
		        with h5py.File(f"{part[0]}.h5", "w") as file:
		            stack = file.create_dataset(files.STACK, data=frames[part[:2]], maxshape=(None, 24, 31), chunks=(1, 24, 31))
		            stack.attrs["image_nr_low"] = part[0] + 1
		            file.flush()
		            time.sleep(0.06)
		            stack.resize(len(part), 0)
		            stack[2:] = frames[part[2:]]
	END
}

@test "a growing series of images" {
	follows 'run_*.npy' 3 <<-'END'
		for first, share in shares():
		    for t in share:
		        np.save(f"run_{t + 1}", frames[t])
	END
}
