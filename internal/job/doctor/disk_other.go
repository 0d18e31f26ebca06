//go:build !unix

package doctor

func freeGB(string) (gb float64, known bool) { return 0, false }
