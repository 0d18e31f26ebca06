package media

import (
	"image"
	"math/rand/v2"
)

// field is smooth noise: random values on a square grid, with straight slopes between them.
type field struct {
	cell      int
	amplitude float32
	// above and below are the grid's rows around the current row of pixels, at full width.
	above, below []float32
}

func newField(r *rand.Rand, width, cell int, amplitude float32) *field {
	f := &field{cell, amplitude, make([]float32, width), make([]float32, width)}
	f.advance(r)
	return f
}

func (f *field) advance(r *rand.Rand) {
	f.above, f.below = f.below, f.above
	draw := func() float32 { return f.amplitude * (2*r.Float32() - 1) }
	var left float32
	right := draw()
	for x := range f.below {
		step := x % f.cell
		if step == 0 {
			left, right = right, draw()
		}
		f.below[x] = left + (right-left)*float32(step)/float32(f.cell)
	}
}

// addRow must be called for each y in turn.
func (f *field) addRow(r *rand.Rand, y int, row []float32) {
	if y%f.cell == 0 {
		f.advance(r)
	}
	share := float32(y%f.cell) / float32(f.cell)
	for x := range row {
		row[x] += f.above[x] + (f.below[x]-f.above[x])*share
	}
}

// paint lays fine detail in brightness over broad patches of colour, and adds grain.
// That is what makes a photograph take 1 to 2 bits a pixel as a JPEG and about half its
// raw size as a PNG. A flat picture would be far cheaper to send and decode, and plain noise far dearer.
func paint(r *rand.Rand, width, height int) *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	brightness := []*field{newField(r, width, 61, 50), newField(r, width, 13, 28), newField(r, width, 3, 16)}
	tints := [3]*field{newField(r, width, 97, 40), newField(r, width, 89, 40), newField(r, width, 83, 40)}
	grey := make([]float32, width)
	channel := make([]float32, width)
	for y := range height {
		clear(grey)
		for _, f := range brightness {
			f.addRow(r, y, grey)
		}
		pixels := picture.Pix[y*picture.Stride:]
		for c, tint := range tints {
			copy(channel, grey)
			tint.addRow(r, y, channel)
			for x, value := range channel {
				grain := int(r.Uint32() % 5)
				pixels[4*x+c] = uint8(min(max(126+int(value)+grain, 0), 255))
				pixels[4*x+3] = 255
			}
		}
	}
	return picture
}
