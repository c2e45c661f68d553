package releases

import "encoding/json"

// Chart is a revision's stored chart. Helm stores no subcharts. It is shared,
// so nobody may change it.
type Chart struct {
	Name, Version string `json:"-"`
	// Metadata is Chart.yaml, which each major of Helm reads into its own type.
	Metadata json.RawMessage `json:"metadata"`
	// Lock is Chart.lock, which has the versions of the subcharts.
	Lock json.RawMessage `json:"lock"`
	// Values are the defaults. After --reuse-values, they include the user's values.
	Values    map[string]any `json:"values"`
	Schema    []byte         `json:"schema"`
	Templates []File         `json:"templates"`
	Files     []File         `json:"files"`
}

// File is a file of a stored chart.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// Chart decodes the stored chart when it is first needed. Most diffs never do.
func (r *Record) Chart() (*Chart, error) { return r.chart() }

func (r *Record) decodeChart() (*Chart, error) {
	var chart Chart
	var metadata struct{ Name, Version string }
	if decoder.Unmarshal(r.EncodedChart, &chart) != nil || decoder.Unmarshal(chart.Metadata, &metadata) != nil {
		return nil, damaged(r.Name, r.Revision)
	}
	chart.Name, chart.Version = metadata.Name, metadata.Version
	return &chart, nil
}
