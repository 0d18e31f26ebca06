// Package e2e tests the built program from outside: by its flags, its output, its
// files and signals, against the simulator, a stand-in NVML and real engines.
//
// It is outside internal because go test starts packages in the order of their paths. These
// tests mostly wait, so they must start early for the others to run meanwhile.
package e2e
