package media

import "encoding/binary"

// wav is the shape of a RIFF file of plain PCM.
type wav struct{ channels, hertz, bits, frames int }

// encode takes each sample, from -1 to 1, from next.
func (w wav) encode(next func() float64) []byte {
	const headerBytes, formatBytes, pcm = 44, 16, 1
	frameBytes := w.channels * w.bits / 8
	dataBytes := w.frames * frameBytes
	padding := dataBytes % 2 // a chunk ends on an even byte
	le := binary.LittleEndian

	file := append(make([]byte, 0, headerBytes+dataBytes+padding), "RIFF"...)
	file = le.AppendUint32(file, uint32(cap(file)-8))
	file = le.AppendUint32(append(file, "WAVEfmt "...), formatBytes)
	file = le.AppendUint16(file, pcm)
	file = le.AppendUint16(file, uint16(w.channels))
	file = le.AppendUint32(file, uint32(w.hertz))
	file = le.AppendUint32(file, uint32(w.hertz*frameBytes))
	file = le.AppendUint16(file, uint16(frameBytes))
	file = le.AppendUint16(file, uint16(w.bits))
	file = le.AppendUint32(append(file, "data"...), uint32(dataBytes))

	fullScale := float64(int64(1)<<(w.bits-1) - 1)
	for range w.frames * w.channels {
		sample := int32(next() * fullScale)
		if w.bits == 8 { // the one depth that is unsigned
			sample += 128
		}
		for shift := 0; shift < w.bits; shift += 8 {
			file = append(file, byte(sample>>shift))
		}
	}
	return append(file, make([]byte, padding)...)
}
