package frame

// Measures say what a frame shows. Package scene makes them. All but Shot are from 0 to 1.
type Measures struct {
	// Brightness is the mean luma.
	Brightness float64 `json:"brightness"`
	// Sharpness is the strength of the fine detail. It depends on the subject, so it compares only frames of one scene.
	Sharpness float64 `json:"sharpness"`
	// Change is the share of the picture that differs from the frame before, apart from noise and light.
	Change float64 `json:"change"`
	// Shot numbers the shots of an input from 0.
	Shot int64 `json:"shot"`
}
