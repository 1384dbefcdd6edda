"""What BSIM3 and BSIM4 share."""
