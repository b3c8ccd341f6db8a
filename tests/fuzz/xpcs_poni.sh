# shellcheck shell=bash
printf '%s\r\n' 'PixelSize'{1,2}': 1e-4' 'SplineFile: None' 'Distance: 1' 'Poni'{1,2}': 0.1' 'Rot'{1,2,3}': 0' >old
printf '%s\n' 'poni_version: 2.1' 'Detector: Eiger4M' 'Detector_config: {"pixel1": 7.5e-05, "orientation": 2}' \
	'Distance: 1' 'Poni'{1,2}': 0.1' 'Rot'{1,2,3}': 0.3' 'Wavelength: 1e-10' >new
