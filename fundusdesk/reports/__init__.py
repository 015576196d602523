"""What leaves FundusDesk: wording, tables, overlays and DICOM reports."""
