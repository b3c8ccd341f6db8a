# shellcheck shell=bash
# Seeds: a header in two blocks, a position, some tiles, and the corrections of a WCS.
cat >blocks <<'END_OF_SEED'
COMMENT  a solution
EQUINOX = 'J2000'
RADECSYS= 'FK5     '           / frame
CTYPE1  = 'RA---TAN'
CTYPE2  = 'DEC--TAN'
CRVAL1  = 1.5D2
crval2=20
CRPIX1  = '10'
CRPIX2  = 10
CD1_1   = -1e-4
CD2_2   = 1e-4
PV2_1   = 1
END
PC1_1   = 1
PC01_02 = 0
CD001001= 1
A_ORDER = 2
CTYPE4  = 'never closed
CUNIT4  = 'm'
CPDIS1  = 'Lookup'
DP1     = 'EXTVER: 1'
WAT1_001= 'wtype=tnx ''x'''
END
END_OF_SEED
printf '10:00:00.5,-02:30:00' >position
printf '1-1,10-3' >tiles
printf 'OPTICS 1 2 1 0 0 64 2 2 0 0 64 0.1 0.2 0.3 0.4\nMATRIX 1 0 0 0 1 0 0 0 1\n' >correction
