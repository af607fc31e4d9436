"""What can be known of one shape: repair, geodesics, samples, points on its surface."""
