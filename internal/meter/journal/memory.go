package journal

import "sync"

// Memory takes the records of a run that is not stored. It is safe for concurrent use.
type Memory struct {
	mu       sync.Mutex
	log      Log
	readings []Reading
	states   []State
	served   []Served
}

// Append adds a record.
func (m *Memory) Append(r Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case r.Reading != nil:
		m.readings = append(m.readings, *r.Reading)
		m.log.LastReading = max(m.log.LastReading, r.Reading.At)
	case r.State != nil:
		m.states = append(m.states, *r.State)
	case r.Served != nil:
		m.served = append(m.served, *r.Served)
		m.log.LastServed = max(m.log.LastServed, r.Served.To)
	default:
		m.log.Append(r)
	}
}

// Log ends the appending, and returns what was recorded.
func (m *Memory) Log() *Log {
	m.mu.Lock()
	defer m.mu.Unlock()
	log := m.log
	log.Seal()
	log.Readings = Rows(m.readings)
	log.States = Rows(m.states)
	log.Served = Rows(m.served)
	return &log
}
