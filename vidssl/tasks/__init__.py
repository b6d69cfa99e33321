"""What differs between colorizing, denoising and upscaling."""
