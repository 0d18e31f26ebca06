// Package e2e tests the built program from outside: by its flags, its output, its
// files and signals, against the simulator, a stand-in NVML and real engines.
package e2e
